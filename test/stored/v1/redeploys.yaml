# A Job in each phase of a redeploy from the image v1 to v2, named after the phase. In `submitting` the old pods are
# still stopping; in `starting`, also in that phase, the new ones are bound. The Jobs fill the nodes, and `small` waits.
savedAt: '2026-12-30T05:29:21Z'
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
  metadata: {creationTimestamp: '2026-12-30T05:29:08Z', name: volcano-scheduler-configmap, namespace: volcano-system, uid: 7b645bcb-84c7-4efb-a325-4e1f48fe4e78}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:29:08Z', generation: 2, name: default, uid: 98001ce0-ca78-49b5-852c-a07fed6db116}
  spec: {dequeueStrategy: traverse, parent: root, reclaimable: true, weight: 1}
  status:
    allocated: {cpu: '14', memory: '0', pods: '14'}
    state: Open
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {creationTimestamp: '2026-12-30T05:29:08Z', generation: 1, name: root, uid: 5052ab74-eac0-43a1-a2e8-201bffb1ba17}
  spec: {dequeueStrategy: traverse, reclaimable: false, weight: 1}
  status:
    allocated: {cpu: '14', memory: '0', pods: '14'}
    state: Open
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-0}
    name: node-0
    uid: 4f98b451-d1e8-471f-bc5b-3eebf37af176
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-1}
    name: node-1
    uid: 80719f92-3a5d-4f4d-8666-2a6b1401210a
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-2}
    name: node-2
    uid: f512952b-0b70-4fef-bd76-84733688213d
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-3}
    name: node-3
    uid: 36be6136-31b5-4315-b0be-b05128d32d8d
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-4}
    name: node-4
    uid: 4d654632-6c1d-4111-b226-275a232840dc
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-5}
    name: node-5
    uid: b500ee04-cc8b-453c-a224-d7230a9c3ff0
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2026-12-30T05:29:09Z'
    labels: {kubernetes.io/hostname: node-6}
    name: node-6
    uid: fe2f9274-438d-4995-a90f-558dc6f93bce
  spec: {}
  status:
    allocatable: {cpu: '2', memory: 16Gi, pods: '110'}
    capacity: {cpu: '2', memory: 16Gi, pods: '110'}
    conditions:
    - {lastHeartbeatTime: null, lastTransitionTime: null, status: 'True', type: Ready}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: deploy-failed, namespace: default, uid: 4242d02b-92c8-46b6-afee-c063e155841f}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations, savepointTimeoutSeconds: 1}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:11Z', status: Running}
    ledger:
      known: {w: 0-1}
    minAvailable: 2
    redeploy: {attemptedHash: cf9bc2f8a5ee, hasRun: true, hash: 3e6e638abef6, lastTransitionTime: '2026-12-30T05:29:15Z', message: 'the savepoint failed: no answer within savepointTimeoutSeconds, and there is no checkpoint; the last good version stays', phase: DeployFailed, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    running: 2
    state: {lastTransitionTime: '2026-12-30T05:29:11Z', phase: Running}
    taskStatusCount:
      w:
        phase: {Running: 2}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: recovering, namespace: default, uid: 05d23dfd-d7ea-4fe6-9829-3a9336629cce}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations, savepointTimeoutSeconds: 1}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    checkpoint: {path: /checkpoint, templateHash: 8b2d58d1e6fb, time: '2026-12-30T05:19:12Z'}
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:11Z', status: Running}
    ledger:
      known: {w: 0-1}
    minAvailable: 2
    redeploy: {hasRun: true, hash: 3e6e638abef6, lastTransitionTime: '2026-12-30T05:29:14Z', message: 'the savepoint failed: no answer within savepointTimeoutSeconds', phase: Recovering, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    running: 2
    state: {lastTransitionTime: '2026-12-30T05:29:11Z', phase: Running}
    taskStatusCount:
      w:
        phase: {Running: 2}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: rolling-back, namespace: default, uid: f43622c5-998a-4f0e-b96e-0625ced9f0bd}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {sandbox.basalt.sh/start-takes: 1h, sandbox.basalt.sh/stop-takes: 1h}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    checkpoint: {path: /savepoint, templateHash: 8b2d58d1e6fb, time: '2026-12-30T05:29:16Z'}
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:11Z', status: Running}
    - {lastTransitionTime: '2026-12-30T05:29:16Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:17Z', status: Restarting}
    ledger: {}
    minAvailable: 2
    redeploy: {attemptedHash: 10a35f376190, hasRun: true, hash: 3e6e638abef6, lastTransitionTime: '2026-12-30T05:29:17Z', message: 'the new version failed: pod rolling-back-w-0 failed; the last good version starts from "/savepoint"', phase: RollingBack, settledAt: '2026-12-30T05:29:17Z', templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    state: {lastTransitionTime: '2026-12-30T05:29:17Z', message: 'the new version failed: pod rolling-back-w-0 failed; the last good version starts from "/savepoint"', phase: Restarting, reason: RollingBack}
    terminating: 1
    version: 2
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 1, name: running, namespace: default, uid: cf181d2f-4d97-4021-b9d5-946a3791714c}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {}
        spec:
          containers:
          - image: v1
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Running}
    ledger:
      known: {w: 0-1}
    minAvailable: 2
    redeploy: {hasRun: true, hash: 3e6e638abef6, lastTransitionTime: '2026-12-30T05:29:10Z', phase: Running, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    running: 2
    state: {lastTransitionTime: '2026-12-30T05:29:10Z', phase: Running}
    taskStatusCount:
      w:
        phase: {Running: 2}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: savepointing, namespace: default, uid: f7078b1b-4a29-4215-9e5b-c7783d968793}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Running}
    ledger:
      known: {w: 0-1}
    minAvailable: 2
    redeploy: {hasRun: true, hash: 3e6e638abef6, knownCheckpoint: e4cdad6c37eb, lastTransitionTime: '2026-12-30T05:29:13Z', message: 'asked to save, because the spec has changed', phase: Savepointing, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    running: 2
    state: {lastTransitionTime: '2026-12-30T05:29:10Z', phase: Running}
    taskStatusCount:
      w:
        phase: {Running: 2}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: starting, namespace: default, uid: 6143a34a-dca0-43d0-9240-38c490ac903d}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {sandbox.basalt.sh/start-takes: 1h}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    checkpoint: {path: /savepoint, templateHash: 8b2d58d1e6fb, time: '2026-12-30T05:29:15Z'}
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:11Z', status: Running}
    - {lastTransitionTime: '2026-12-30T05:29:15Z', status: Restarting}
    - {lastTransitionTime: '2026-12-30T05:29:16Z', status: Pending}
    ledger:
      known: {w: 0-1}
    minAvailable: 2
    pending: 2
    redeploy: {attemptedHash: 13c9fd3c2cce, hasRun: true, hash: 3e6e638abef6, lastTransitionTime: '2026-12-30T05:29:15Z', message: the new version starts from "/savepoint", phase: Submitting, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    state: {lastTransitionTime: '2026-12-30T05:29:16Z', phase: Pending}
    taskStatusCount:
      w:
        phase: {Pending: 2}
    version: 1
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {creationTimestamp: '2026-12-30T05:29:10Z', generation: 2, name: submitting, namespace: default, uid: 24de1038-f15d-4736-aedb-5639ae465c35}
  spec:
    maxRetry: 3
    minAvailable: 2
    queue: default
    redeploy: {driver: annotations}
    tasks:
    - name: w
      replicas: 2
      template:
        metadata:
          annotations: {sandbox.basalt.sh/stop-takes: 1h}
        spec:
          containers:
          - image: v2
            name: main
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          schedulerName: volcano
          terminationGracePeriodSeconds: 600
  status:
    checkpoint: {path: /savepoint, templateHash: 13fbc65653e5, time: '2026-12-30T05:29:15Z'}
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', status: Pending}
    - {lastTransitionTime: '2026-12-30T05:29:11Z', status: Running}
    - {lastTransitionTime: '2026-12-30T05:29:15Z', status: Restarting}
    ledger: {}
    minAvailable: 2
    redeploy: {attemptedHash: f1f55ef0e61e, hasRun: true, hash: 7278e4be3617, lastTransitionTime: '2026-12-30T05:29:15Z', message: the new version starts from "/savepoint", phase: Submitting, templates: '{"minAvailable":2,"tasks":[{"name":"w","replicas":2,"template":{"metadata":{"annotations":{"sandbox.basalt.sh/stop-takes":"1h"}},"spec":{"containers":[{"image":"v1","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","schedulerName":"volcano","terminationGracePeriodSeconds":600}}}]}'}
    state: {lastTransitionTime: '2026-12-30T05:29:15Z', message: the new version starts from "/savepoint", phase: Restarting, reason: SavepointTaken}
    terminating: 2
    version: 1
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 5
    name: deploy-failed-4242d02b-92c8-46b6-afee-c063e155841f
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: deploy-failed, uid: 4242d02b-92c8-46b6-afee-c063e155841f}
    uid: 345f7154-8bb2-415e-bb1b-98190b7d8fcd
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550963821542', type: Scheduled}
    phase: Running
    running: 2
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true', basalt.sh/kept-room: '[{"requests":{"cpu":"1","pods":"1"},"seats":{"recovering-w-0":"node-2","recovering-w-1":"node-2"}}]', basalt.sh/reports-checkpoints: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 5
    name: recovering-05d23dfd-d7ea-4fe6-9829-3a9336629cce
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: recovering, uid: 05d23dfd-d7ea-4fe6-9829-3a9336629cce}
    uid: 32b5484c-74f7-4226-b129-2b74b6b834b7
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550831768720', type: Scheduled}
    phase: Running
    running: 2
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true', basalt.sh/kept-room: '[{"requests":{"cpu":"1","pods":"1"},"seats":{"rolling-back-w-0":"node-6","rolling-back-w-1":"node-6"}}]', basalt.sh/reports-checkpoints: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 10
    name: rolling-back-f43622c5-998a-4f0e-b96e-0625ced9f0bd
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: rolling-back, uid: f43622c5-998a-4f0e-b96e-0625ced9f0bd}
    uid: f174d316-a84e-4f6a-9184-9931206e3146
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:17Z', message: '', reason: '', status: 'False', transitionID: '1798608557761839382', type: Scheduled}
    - {lastTransitionTime: '2026-12-30T05:29:17Z', message: '2/2 tasks in gang unschedulable: The gang does not have the pods for its minimum of 2 (2 "w").', reason: NotEnoughResources, status: 'True', transitionID: '1798608557983745102', type: Unschedulable}
    phase: Inqueue
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 4
    name: running-cf181d2f-4d97-4021-b9d5-946a3791714c
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: running, uid: cf181d2f-4d97-4021-b9d5-946a3791714c}
    uid: c85617e1-bd21-47da-94e8-3384a258ab6b
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550678063137', type: Scheduled}
    phase: Running
    running: 2
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/checkpoint-requested: '2026-12-30T05:29:13Z', basalt.sh/had-minimum: 'true', basalt.sh/kept-room: '[{"requests":{"cpu":"1","pods":"1"},"seats":{"savepointing-w-0":"node-1","savepointing-w-1":"node-1"}}]'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 4
    name: savepointing-f7078b1b-4a29-4215-9e5b-c7783d968793
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: savepointing, uid: f7078b1b-4a29-4215-9e5b-c7783d968793}
    uid: 1c5e47af-e7da-4e81-b1ab-cb3214d456e7
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550687216841', type: Scheduled}
    phase: Running
    running: 2
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {creationTimestamp: '2026-12-30T05:29:12Z', generation: 3, name: small, namespace: default, uid: 5b818bee-ce61-41e4-8387-77afdbd6fd59}
  spec: {minMember: 1, priorityClassName: high, queue: default}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:12Z', message: '1/1 tasks in gang unschedulable: 0/7 nodes are available for pod small-0: 7 Insufficient cpu. The pod needs cpu 1.', reason: NotEnoughResources, status: 'True', transitionID: '1798608552644526593', type: Unschedulable}
    phase: Inqueue
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true', basalt.sh/kept-room: '[{"requests":{"cpu":"1","pods":"1"},"seats":{"starting-w-0":"node-3","starting-w-1":"node-3"}}]', basalt.sh/reports-checkpoints: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 7
    name: starting-6143a34a-dca0-43d0-9240-38c490ac903d
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: starting, uid: 6143a34a-dca0-43d0-9240-38c490ac903d}
    uid: d3085bf2-2651-4a47-a6aa-21ade892c4d7
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550881720753', type: Scheduled}
    phase: Running
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    annotations: {basalt.sh/had-minimum: 'true', basalt.sh/kept-room: '[{"requests":{"cpu":"1","pods":"1"},"seats":{"submitting-w-0":"node-4","submitting-w-1":"node-4"}}]', basalt.sh/reports-checkpoints: 'true'}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 6
    name: submitting-24de1038-f15d-4736-aedb-5639ae465c35
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: submitting, uid: 24de1038-f15d-4736-aedb-5639ae465c35}
    uid: a3007f69-0de2-4728-8f4b-2352992fc5a6
  spec:
    minMember: 2
    minResources: {count/pods: '2', cpu: '2', pods: '2', requests.cpu: '2'}
    minTaskMember: {w: 2}
    queue: default
  status:
    conditions:
    - {lastTransitionTime: '2026-12-30T05:29:10Z', message: '', reason: tasks in gang are ready to be scheduled, status: 'True', transitionID: '1798608550931077942', type: Scheduled}
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: deploy-failed-4242d02b-92c8-46b6-afee-c063e155841f, volcano.sh/job-name: deploy-failed, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: deploy-failed-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: deploy-failed, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: deploy-failed-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: deploy-failed, uid: 4242d02b-92c8-46b6-afee-c063e155841f}
    uid: b3d724a3-a5a1-40c7-8f1a-0484e26de008
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-5
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:11Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:11Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: deploy-failed-4242d02b-92c8-46b6-afee-c063e155841f, volcano.sh/job-name: deploy-failed, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: deploy-failed-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: deploy-failed, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: deploy-failed-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: deploy-failed, uid: 4242d02b-92c8-46b6-afee-c063e155841f}
    uid: 7850ae29-d5d7-43a0-b204-3fdd6a5f3a2b
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-5
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:11Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:11Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/last-checkpoint-path: /checkpoint, basalt.sh/last-checkpoint-time: '2026-12-30T05:19:12Z', basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: recovering-05d23dfd-d7ea-4fe6-9829-3a9336629cce, volcano.sh/job-name: recovering, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: recovering-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: recovering, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: recovering-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: recovering, uid: 05d23dfd-d7ea-4fe6-9829-3a9336629cce}
    uid: e1d29ed4-5e1f-4cb7-bc45-0c3fef58c9af
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:11Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:11Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: recovering-05d23dfd-d7ea-4fe6-9829-3a9336629cce, volcano.sh/job-name: recovering, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: recovering-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: recovering, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: recovering-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: recovering, uid: 05d23dfd-d7ea-4fe6-9829-3a9336629cce}
    uid: 6e864283-107c-40ca-8c72-fd87fe7a1fbb
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:10Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:10Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 15536230975f, sandbox.basalt.sh/start-takes: 0s, sandbox.basalt.sh/stop-takes: 1h, scheduling.k8s.io/group-name: rolling-back-f43622c5-998a-4f0e-b96e-0625ced9f0bd, volcano.sh/job-name: rolling-back, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: rolling-back-w}
    creationTimestamp: '2026-12-30T05:29:16Z'
    deletionGracePeriodSeconds: 600
    deletionTimestamp: '2026-12-30T05:39:17Z'
    generation: 2
    labels: {volcano.sh/job-name: rolling-back, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: rolling-back-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: rolling-back, uid: f43622c5-998a-4f0e-b96e-0625ced9f0bd}
    uid: ba282273-23b8-4201-b34d-e60c75e4e04b
  spec:
    containers:
    - env:
      - {name: BASALT_RESTORE_PATH, value: /savepoint}
      image: v2
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-6
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:17Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:17Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:17Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:16Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v2
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:17Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:17Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: running-cf181d2f-4d97-4021-b9d5-946a3791714c, volcano.sh/job-name: running, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: running-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: running, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: running-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: running, uid: cf181d2f-4d97-4021-b9d5-946a3791714c}
    uid: 94926a58-1eb5-4aa8-90cd-a86ad229b77a
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-0
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:10Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:10Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: running-cf181d2f-4d97-4021-b9d5-946a3791714c, volcano.sh/job-name: running, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: running-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: running, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: running-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: running, uid: cf181d2f-4d97-4021-b9d5-946a3791714c}
    uid: d45cfdc4-bc04-40b9-acc3-c43fb47fd3bf
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-0
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:10Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:10Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/checkpoint-requested: '2026-12-30T05:29:13Z', basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: savepointing-f7078b1b-4a29-4215-9e5b-c7783d968793, volcano.sh/job-name: savepointing, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: savepointing-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: savepointing, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: savepointing-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: savepointing, uid: f7078b1b-4a29-4215-9e5b-c7783d968793}
    uid: e3275e71-5958-487c-a776-710846e097aa
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:10Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:10Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/checkpoint-requested: '2026-12-30T05:29:13Z', basalt.sh/placed: 'true', basalt.sh/template-hash: 8b2d58d1e6fb, scheduling.k8s.io/group-name: savepointing-f7078b1b-4a29-4215-9e5b-c7783d968793, volcano.sh/job-name: savepointing, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: savepointing-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    generation: 1
    labels: {volcano.sh/job-name: savepointing, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: savepointing-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: savepointing, uid: f7078b1b-4a29-4215-9e5b-c7783d968793}
    uid: dd183d63-2339-4d1b-a4bb-12011a903e0e
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:10Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:10Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {scheduling.k8s.io/group-name: small}
    creationTimestamp: '2026-12-30T05:29:12Z'
    generation: 1
    name: small-0
    namespace: default
    uid: 0e4ccd36-f06e-4ebb-9b88-fa1b7c04b199
  spec:
    containers:
    - image: none
      name: main
      resources:
        requests: {cpu: '1'}
    preemptionPolicy: PreemptLowerPriority
    priority: 1000
    priorityClassName: high
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:12Z', message: '0/7 nodes are available for pod small-0: 7 Insufficient cpu.', reason: Unschedulable, status: 'False', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: c1aca28e8b30, sandbox.basalt.sh/start-takes: 1h, scheduling.k8s.io/group-name: starting-6143a34a-dca0-43d0-9240-38c490ac903d, volcano.sh/job-name: starting, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: starting-w}
    creationTimestamp: '2026-12-30T05:29:16Z'
    generation: 1
    labels: {volcano.sh/job-name: starting, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: starting-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: starting, uid: 6143a34a-dca0-43d0-9240-38c490ac903d}
    uid: e46dd345-2bf4-4537-a228-81e8edbb8806
  spec:
    containers:
    - env:
      - {name: BASALT_RESTORE_PATH, value: /savepoint}
      image: v2
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-3
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:16Z', status: 'True', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: c1aca28e8b30, sandbox.basalt.sh/start-takes: 1h, scheduling.k8s.io/group-name: starting-6143a34a-dca0-43d0-9240-38c490ac903d, volcano.sh/job-name: starting, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: starting-w}
    creationTimestamp: '2026-12-30T05:29:16Z'
    generation: 1
    labels: {volcano.sh/job-name: starting, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: starting-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: starting, uid: 6143a34a-dca0-43d0-9240-38c490ac903d}
    uid: 87faa4f7-3754-4c30-be21-714b4068ce87
  spec:
    containers:
    - env:
      - {name: BASALT_RESTORE_PATH, value: /savepoint}
      image: v2
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-3
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:16Z', status: 'True', type: PodScheduled}
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/last-checkpoint-path: /savepoint, basalt.sh/last-checkpoint-time: '2026-12-30T05:29:15Z', basalt.sh/placed: 'true', basalt.sh/template-hash: 13fbc65653e5, sandbox.basalt.sh/stop-takes: 1h, scheduling.k8s.io/group-name: submitting-24de1038-f15d-4736-aedb-5639ae465c35, volcano.sh/job-name: submitting, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w, volcano.sh/template-uid: submitting-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    deletionGracePeriodSeconds: 600
    deletionTimestamp: '2026-12-30T05:39:15Z'
    generation: 2
    labels: {volcano.sh/job-name: submitting, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: w}
    name: submitting-w-0
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: submitting, uid: 24de1038-f15d-4736-aedb-5639ae465c35}
    uid: 383524da-2c96-4421-b5d4-b1d466e28fec
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-4
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:11Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:11Z'
- apiVersion: v1
  kind: Pod
  metadata:
    annotations: {basalt.sh/placed: 'true', basalt.sh/template-hash: 13fbc65653e5, sandbox.basalt.sh/stop-takes: 1h, scheduling.k8s.io/group-name: submitting-24de1038-f15d-4736-aedb-5639ae465c35, volcano.sh/job-name: submitting, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w, volcano.sh/template-uid: submitting-w}
    creationTimestamp: '2026-12-30T05:29:10Z'
    deletionGracePeriodSeconds: 600
    deletionTimestamp: '2026-12-30T05:39:15Z'
    generation: 2
    labels: {volcano.sh/job-name: submitting, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: w}
    name: submitting-w-1
    namespace: default
    ownerReferences:
    - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: submitting, uid: 24de1038-f15d-4736-aedb-5639ae465c35}
    uid: bb0ab7fc-b271-4767-b06f-26ebf3fc720d
  spec:
    containers:
    - image: v1
      name: main
      resources:
        requests: {cpu: '1'}
    nodeName: node-4
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: volcano
    terminationGracePeriodSeconds: 600
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: ContainersReady}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:11Z', status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2026-12-30T05:29:10Z', status: 'True', type: PodScheduled}
    containerStatuses:
    - image: v1
      imageID: ''
      lastState: {}
      name: main
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2026-12-30T05:29:11Z'}
    phase: Running
    qosClass: Burstable
    startTime: '2026-12-30T05:29:11Z'
