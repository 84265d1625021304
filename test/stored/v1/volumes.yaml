# The gang `train` has reserved both nodes, and waits for a provisioner to make its volumes. `small` would fit on either.
savedAt: '2026-12-30T05:29:07Z'
items:
- apiVersion: v1
  data:
    volcano-scheduler.conf: |
      # The built-in conf, used when there is no other. It never preempts.
      actions: "enqueue, allocate, backfill"
      tiers:
      - plugins:
        - name: priority
        - name: gang
          enablePreemptable: false
        - name: conformance
      - plugins:
        - name: overcommit
        - name: drf
          enablePreemptable: false
        - name: predicates
        - name: proportion
        - name: nodeorder
        - name: binpack
  kind: ConfigMap
  metadata: {creationTimestamp: '2026-12-30T05:29:02Z', name: volcano-scheduler-configmap, namespace: volcano-system, uid: d5945585-6db6-4290-a41b-f992bd6495e7}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:29:02Z', generation: 2, name: default, uid: b7e548f4-2b35-42fb-818b-d49510e6bddd}
  spec: {dequeueStrategy: traverse, parent: root, reclaimable: true, weight: 1}
  status:
    allocated: {cpu: '0', memory: '0'}
    state: Open
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:29:02Z', generation: 1, name: root, uid: 248604f6-3674-4e5c-b861-d1897d3b1259}
  spec: {dequeueStrategy: traverse, reclaimable: false, weight: 1}
  status:
    allocated: {cpu: '0', memory: '0'}
    state: Open
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:02Z'
    labels: {kubernetes.io/hostname: node-0}
    name: node-0
    uid: bad74710-9fe5-41ed-95c0-8c86944cd4ce
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:02Z'
    labels: {kubernetes.io/hostname: node-1}
    name: node-1
    uid: 2a59d15d-4061-4103-80dd-cb7e8a114d0e
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {creationTimestamp: '2026-12-30T05:29:03Z', name: cloud, uid: 00449175-97e1-4c84-a998-bc8488e9cb5c}
  provisioner: disk.example.com
  reclaimPolicy: Delete
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations: {volume.kubernetes.io/selected-node: node-0}
    creationTimestamp: '2026-12-30T05:29:03Z'
    finalizers: [kubernetes.io/pvc-protection]
    name: data-0
    namespace: default
    uid: b5820390-edbd-41fa-83ea-1f47f25c87f9
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 2Gi}
    storageClassName: cloud
    volumeMode: Filesystem
  status: {phase: Pending}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations: {volume.kubernetes.io/selected-node: node-1}
    creationTimestamp: '2026-12-30T05:29:03Z'
    finalizers: [kubernetes.io/pvc-protection]
    name: data-1
    namespace: default
    uid: a48151d7-8e23-4d53-bfdc-74391b48b142
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 2Gi}
    storageClassName: cloud
    volumeMode: Filesystem
  status: {phase: Pending}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {creationTimestamp: '2026-12-30T05:29:04Z', generation: 3, name: small, namespace: default, uid: ef10af6f-a42f-4416-8acf-f3bcb898c898}
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:04Z', message: '1/1 tasks in gang unschedulable: 0/2 nodes are available for pod small-0: 2 Insufficient cpu. The pod needs cpu 1.', reason: NotEnoughResources, status: 'True', transitionID: '1798608544465310092', type: Unschedulable}
    phase: Inqueue
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/hold: '{"freeSince":"2026-12-30T05:29:03Z","seats":{"train-0":"node-0","train-1":"node-1"},"victims":[]}'}
    creationTimestamp: '2026-12-30T05:29:03Z'
    generation: 3
    name: train
    namespace: default
    uid: dd431f0d-b464-4aca-bccb-500dbe9521d6
  spec: {minMember: 2, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:03Z', message: '2/2 tasks in gang unschedulable: Room is held for the job while its volumes are bound or provisioned.', reason: NotEnoughResources, status: 'True', transitionID: '1798608543691290723', type: Unschedulable}
    phase: Inqueue
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: small}
    creationTimestamp: '2026-12-30T05:29:04Z'
    generation: 1
    name: small-0
    namespace: default
    uid: 42c474ae-1fce-4e37-990b-f8358f4a3ff1
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '1'}
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:04Z', message: '0/2 nodes are available for pod small-0: 2 Insufficient cpu.', reason: Unschedulable, status: 'False', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: train}
    creationTimestamp: '2026-12-30T05:29:03Z'
    generation: 1
    name: train-0
    namespace: default
    uid: f107467e-254d-4894-83f3-a7b3423db09e
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-0}
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:03Z', message: Room is held for the job while its volumes are bound or provisioned., reason: Schedulable, status: 'False', type: PodScheduled}
    nominatedNodeName: node-0
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: train}
    creationTimestamp: '2026-12-30T05:29:03Z'
    generation: 1
    name: train-1
    namespace: default
    uid: 5f2dd93a-0931-4d2e-98d3-4689b6cebf6e
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-1}
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:03Z', message: Room is held for the job while its volumes are bound or provisioned., reason: Schedulable, status: 'False', type: PodScheduled}
    nominatedNodeName: node-1
    phase: Pending
    qosClass: Burstable
