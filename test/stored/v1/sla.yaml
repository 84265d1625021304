# The overdue job `large` has reserved node-0, half of which `a` still uses. `small` would fit in the other half.
# `b` and `c` fill node-1.
savedAt: '2026-12-30T05:29:01Z'
items:
- apiVersion: v1
  data:
    volcano-scheduler.conf: |
      # The built-in conf, and nodes are held for a job that has waited for half an hour. It never preempts.
      actions: "enqueue, allocate, backfill"
      tiers:
      - plugins:
        - name: priority
        - name: gang
          enablePreemptable: false
        - name: conformance
        - name: sla
          arguments:
            sla-waiting-time: 30m
      - plugins:
        - name: overcommit
        - name: drf
          enablePreemptable: false
        - name: predicates
        - name: proportion
        - name: nodeorder
        - name: binpack
  kind: ConfigMap
  metadata: {creationTimestamp: '2026-12-30T05:28:55Z', name: volcano-scheduler-configmap, namespace: volcano-system, uid: f08d73e8-9bcd-43e8-8135-5aaa21fb07a8}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:28:55Z', generation: 2, name: default, uid: 8972980c-0214-41dd-9eb0-d9eb715c6753}
  spec: {dequeueStrategy: traverse, parent: root, reclaimable: true, weight: 1}
  status:
    allocated: {cpu: '6', memory: '0', pods: '3'}
    state: Open
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:28:55Z', generation: 1, name: root, uid: 9353bb01-8efe-4bda-91e2-f4b2854d90a5}
  spec: {dequeueStrategy: traverse, reclaimable: false, weight: 1}
  status:
    allocated: {cpu: '6', memory: '0', pods: '3'}
    state: Open
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:28:55Z'
    labels: {kubernetes.io/hostname: node-0}
    name: node-0
    uid: d4a5a900-51fa-4bee-8de3-5e27775f969c
  spec: {}
  status:
    allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
    capacity: {cpu: '4', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:28:56Z'
    labels: {kubernetes.io/hostname: node-1}
    name: node-1
    uid: 9d201706-5ff2-4930-b262-ac90f16411bd
  spec: {}
  status:
    allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
    capacity: {cpu: '4', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:28:55Z'
    generation: 3
    name: a
    namespace: default
    uid: 3ae1e0c5-3768-40f2-86cd-20bb229413de
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:56Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608536213174557', type: Scheduled}
    phase: Running
    running: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:28:56Z'
    generation: 3
    name: b
    namespace: default
    uid: 1b1fde38-57f2-47d6-855a-7973b135c004
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:56Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608536938604326', type: Scheduled}
    phase: Running
    running: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:28:56Z'
    generation: 3
    name: c
    namespace: default
    uid: fe43cebf-8bce-4e30-b716-853207282761
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:56Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608536985156712', type: Scheduled}
    phase: Running
    running: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/hold: '{"drainingSince":"2026-12-30T05:28:58Z","seats":{"large-0":"node-0"},"victims":[]}', volcano.sh/sla-waiting-time: 1s}
    creationTimestamp: '2026-12-30T05:28:57Z'
    generation: 4
    name: large
    namespace: default
    uid: 283dd0d6-b5b0-4ed5-8012-3f992ce17749
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:58Z', message: '1/1 tasks in gang unschedulable: The job has waited too long, so nodes are held for it until the pods on them end.', reason: NotEnoughResources, status: 'True', transitionID: '1798608538159080807', type: Unschedulable}
    phase: Inqueue
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {creationTimestamp: '2026-12-30T05:28:58Z', generation: 3, name: small, namespace: default, uid: 40b18b9f-fcbb-4218-ad09-a845ca01f2ec}
  spec: {minMember: 1, priorityClassName: low, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:28:58Z', message: '1/1 tasks in gang unschedulable: 0/2 nodes are available for pod small-0: 2 Insufficient cpu. The pod needs cpu 2.', reason: NotEnoughResources, status: 'True', transitionID: '1798608538762820052', type: Unschedulable}
    phase: Inqueue
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', scheduling.k8s.io/group-name: a}
    creationTimestamp: '2026-12-30T05:28:56Z'
    generation: 1
    name: a-0
    namespace: default
    uid: fddb8707-5894-4d72-8e9a-bd57a507f5fc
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
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: none
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:28:56Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:28:56Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', scheduling.k8s.io/group-name: b}
    creationTimestamp: '2026-12-30T05:28:56Z'
    generation: 1
    name: b-0
    namespace: default
    uid: 8adbe973-d0d2-44ed-a24d-8080be1b849b
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: none
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:28:56Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:28:56Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', scheduling.k8s.io/group-name: c}
    creationTimestamp: '2026-12-30T05:28:56Z'
    generation: 1
    name: c-0
    namespace: default
    uid: 2117798c-8097-4edb-9f65-83ccce005770
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '3'}
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:56Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: none
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:28:56Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:28:56Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: large}
    creationTimestamp: '2026-12-30T05:28:57Z'
    generation: 1
    name: large-0
    namespace: default
    uid: e833da1e-c03c-4e15-a3f7-15424b713268
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '4'}
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: low
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:57Z', message: 'Pod default/large-0 can possibly be assigned to node-0, once resource is released and minAvailable is satisfied', reason: Unschedulable, status: 'False', type: PodScheduled}
    nominatedNodeName: node-0
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: small}
    creationTimestamp: '2026-12-30T05:28:58Z'
    generation: 1
    name: small-0
    namespace: default
    uid: 55993717-7663-4d82-8001-54df89a6c580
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
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:28:58Z', message: '0/2 nodes are available for pod small-0: 2 Insufficient cpu.', reason: Unschedulable, status: 'False', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
