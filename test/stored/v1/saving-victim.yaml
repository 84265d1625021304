# The gang `urgent` has reserved node-2, which is empty, and node-1, where its victim `train` has been asked to save.
# `small` would fit on node-2.
savedAt: '2026-12-30T05:28:54Z'
items:
- apiVersion: v1
  data:
    volcano-scheduler.conf: |
      # Recommended for shared GPU clusters. It preempts within a queue and reclaims between queues, honours
      # cooldowns and disruption budgets, and evicts whoever loses the least work.
      actions: "enqueue, allocate, preempt, reclaim, backfill"
      tiers:
      - plugins:
        - name: priority
        - name: gang
        - name: conformance
        - name: cdp
        - name: pdb
        - name: checkpoint
          arguments:
            checkpoint.silentJobs: discount
      - plugins:
        - name: drf
        - name: predicates
        - name: proportion
        # Packs GPUs, so that whole nodes stay free for large pods.
        - name: binpack
          arguments:
            binpack.weight: 10
            binpack.resources: nvidia.com/gpu
            binpack.resources.nvidia.com/gpu: 10
        # Only what pods ask for: affinities, spread and soft taints.
        - name: nodeorder
          arguments:
            leastrequested.weight: 0
            balancedresource.weight: 0
  kind: ConfigMap
  metadata: {creationTimestamp: '2026-12-30T05:28:33Z', name: volcano-scheduler-configmap, namespace: volcano-system, uid: 28e41fc8-21df-43ea-bd88-9e06cddfd1bc}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:28:33Z', generation: 2, name: default, uid: d18d8269-4f6c-4fbd-aa1b-78dc09078ca1}
  spec: {dequeueStrategy: traverse, parent: root, reclaimable: true, weight: 1}
  status:
    allocated: {cpu: '2', memory: '0', pods: '1'}
    state: Open
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:28:33Z', generation: 1, name: root, uid: 732fca42-31f2-402f-be8c-edc000254bf9}
  spec: {dequeueStrategy: traverse, reclaimable: false, weight: 1}
  status:
    allocated: {cpu: '2', memory: '0', pods: '1'}
    state: Open
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:28:34Z'
    labels: {kubernetes.io/hostname: node-0}
    name: node-0
    uid: e9de6997-5600-45a3-9b83-d0d0ce74b480
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:28:43Z'
    labels: {kubernetes.io/hostname: node-1}
    name: node-1
    uid: 91942b40-6c58-425e-998f-796c00ce1219
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:28:50Z'
    labels: {kubernetes.io/hostname: node-2}
    name: node-2
    uid: 635986f5-018b-4fdc-8513-33f0fdbb4b34
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:28:34Z'
    generation: 3
    name: other
    namespace: default
    uid: 9ab807c5-64e6-4d77-806f-c383fd1db79c
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:35Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608515037747723', type: Scheduled}
    phase: Running
    running: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {creationTimestamp: '2026-12-30T05:28:51Z', generation: 3, name: small, namespace: default, uid: 282017d1-3bfb-4647-ac89-b0b485ffef35}
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:51Z', message: '1/1 tasks in gang unschedulable: 0/3 nodes are available for pod small-0: 3 Insufficient cpu. Eviction: no job has pods that it may take. The pod needs cpu 1.', reason: NotEnoughResources, status: 'True', transitionID: '1798608531609574537', type: Unschedulable}
    phase: Inqueue
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true', basalt.sh/reports-checkpoints: 'true'}
    creationTimestamp: '2026-12-30T05:28:43Z'
    generation: 3
    name: train
    namespace: default
    uid: 2d5c8e80-837f-438f-955c-9f3ccfb3091c
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:43Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608523641523626', type: Scheduled}
    phase: Running
    running: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/hold: '{"requests":[{"askedAt":"2026-12-30T05:28:51Z","deadline":"2026-12-30T05:38:51.106606274Z","known":"2026-12-30T05:28:43Z","name":"train","namespace":"default"}],"seats":{"urgent-0":"node-2","urgent-1":"node-1"},"victims":["de540dd6-2a49-497f-b4ea-2c552792eb56"]}'}
    creationTimestamp: '2026-12-30T05:28:51Z'
    generation: 3
    name: urgent
    namespace: default
    uid: 666f3e9a-4064-417b-bda4-6cf1b9e78355
  spec: {minMember: 2, priorityClassName: high, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:51Z', message: '2/2 tasks in gang unschedulable: Room is held for the job while default/train saves its state, until 2026-12-30T05:38:52Z at the latest.', reason: NotEnoughResources, status: 'True', transitionID: '1798608531294632559', type: Unschedulable}
    phase: Inqueue
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', scheduling.k8s.io/group-name: other}
    creationTimestamp: '2026-12-30T05:28:34Z'
    generation: 1
    name: other-0
    namespace: default
    uid: 50a7168c-2a98-4cfd-8955-c6a6267884f2
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    nodeName: node-0
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:34Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:34Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:34Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:34Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: none
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:28:34Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:28:34Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: small}
    creationTimestamp: '2026-12-30T05:28:51Z'
    generation: 1
    name: small-0
    namespace: default
    uid: 160bff0d-2049-412a-9b0e-967ba94953fc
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
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:51Z', message: '0/3 nodes are available for pod small-0: 3 Insufficient cpu. Eviction: no job has pods that it may take.', reason: Unschedulable, status: 'False', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/checkpoint-grace: 10m, basalt.sh/checkpoint-requested: '2026-12-30T05:28:51Z', basalt.sh/last-checkpoint-path: /checkpoints/1, basalt.sh/last-checkpoint-time: '2026-12-30T05:28:43Z', basalt.sh/placed: 'true', scheduling.k8s.io/group-name: train}
    creationTimestamp: '2026-12-30T05:28:43Z'
    generation: 1
    name: train-0
    namespace: default
    uid: de540dd6-2a49-497f-b4ea-2c552792eb56
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:43Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:43Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:43Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:43Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: none
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:28:43Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:28:43Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: urgent}
    creationTimestamp: '2026-12-30T05:28:51Z'
    generation: 1
    name: urgent-0
    namespace: default
    uid: 83247e39-c9cc-48fa-8a60-436118879f1c
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    preemptionPolicy: PreemptLowerPriority
    priority: 1000
    priorityClassName: high
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:51Z', message: 'Pod default/urgent-0 can possibly be assigned to node-2, once resource is released and minAvailable is satisfied', reason: Unschedulable, status: 'False', type: PodScheduled}
    nominatedNodeName: node-2
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: urgent}
    creationTimestamp: '2026-12-30T05:28:51Z'
    generation: 1
    name: urgent-1
    namespace: default
    uid: 67a54ab6-40ee-43f4-bc44-8445e84dc0c1
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '2'}
    preemptionPolicy: PreemptLowerPriority
    priority: 1000
    priorityClassName: high
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:51Z', message: 'Pod default/urgent-1 can possibly be assigned to node-1, once resource is released and minAvailable is satisfied', reason: Unschedulable, status: 'False', type: PodScheduled}
    nominatedNodeName: node-1
    phase: Pending
    qosClass: Burstable
