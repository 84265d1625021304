apiVersion: simulate.basalt.sh/v1
kind: Snapshot
takenAt: "2026-12-30T05:28:54Z"
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T05:28:27Z"
  labels:
    kubernetes.io/metadata.name: default
  name: default
  uid: "281ee8ba-7c9e-40e2-a63f-7cd0ad010d6f"
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T05:28:27Z"
  labels:
    kubernetes.io/metadata.name: kube-node-lease
  name: kube-node-lease
  uid: "91dc86dc-913e-4c87-8c5d-675047f2bb69"
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T05:28:27Z"
  labels:
    kubernetes.io/metadata.name: kube-public
  name: kube-public
  uid: "43e59330-e57c-4112-9372-6d0c432f308c"
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T05:28:27Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  name: kube-system
  uid: ff4009bf-27b3-45d6-90cc-dc397890655f
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T05:28:31Z"
  labels:
    kubernetes.io/metadata.name: volcano-system
  name: volcano-system
  uid: "8b116e5c-478c-429d-a2de-5701c6ae11bf"
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-30T05:28:34Z"
  labels:
    kubernetes.io/hostname: node-0
  name: node-0
  uid: e9de6997-5600-45a3-9b83-d0d0ce74b480
spec: {}
status:
  allocatable:
    cpu: "2"
    memory: "16Gi"
    pods: "110"
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-30T05:28:43Z"
  labels:
    kubernetes.io/hostname: node-1
  name: node-1
  uid: "91942b40-6c58-425e-998f-796c00ce1219"
spec: {}
status:
  allocatable:
    cpu: "2"
    memory: "16Gi"
    pods: "110"
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-30T05:28:50Z"
  labels:
    kubernetes.io/hostname: node-2
  name: node-2
  uid: "635986f5-018b-4fdc-8513-33f0fdbb4b34"
spec: {}
status:
  allocatable:
    cpu: "2"
    memory: "16Gi"
    pods: "110"
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-30T05:28:31Z"
  name: high
  uid: "9cde5726-f721-4fbd-a675-e459c5fe8df4"
preemptionPolicy: PreemptLowerPriority
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-30T05:28:31Z"
  name: low
  uid: f182a8a6-d1ac-42ff-bab4-5db02ab8c3ab
preemptionPolicy: PreemptLowerPriority
value: 10
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-30T05:28:28Z"
  name: system-cluster-critical
  uid: "4e187574-ebd6-4c06-b6e8-45e79cb9e027"
preemptionPolicy: PreemptLowerPriority
value: 2000000000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-30T05:28:28Z"
  name: system-node-critical
  uid: c9304e50-5669-42ab-b4ab-bbc26110c134
preemptionPolicy: PreemptLowerPriority
value: 2000001000
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  creationTimestamp: "2026-12-30T05:28:33Z"
  name: default
  uid: d18d8269-4f6c-4fbd-aa1b-78dc09078ca1
spec:
  dequeueStrategy: traverse
  parent: root
  reclaimable: true
  weight: 1
status:
  state: Open
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  creationTimestamp: "2026-12-30T05:28:33Z"
  name: root
  uid: "732fca42-31f2-402f-be8c-edc000254bf9"
spec:
  dequeueStrategy: traverse
  reclaimable: false
  weight: 1
status:
  state: Open
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  annotations:
    basalt.sh/had-minimum: "true"
  creationTimestamp: "2026-12-30T05:28:34Z"
  name: other
  namespace: default
  uid: "9ab807c5-64e6-4d77-806f-c383fd1db79c"
spec:
  minMember: 1
  priorityClassName: low
  queue: default
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:35Z"
    status: "True"
    type: Scheduled
  phase: Running
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    basalt.sh/placed: "true"
    scheduling.k8s.io/group-name: other
  creationTimestamp: "2026-12-30T05:28:34Z"
  name: other-0
  namespace: default
  uid: "50a7168c-2a98-4cfd-8955-c6a6267884f2"
spec:
  containers:
  - image: none
    name: main
    resources:
      requests:
        cpu: "2"
  nodeName: node-0
  preemptionPolicy: PreemptLowerPriority
  priority: 10
  priorityClassName: low
  schedulerName: volcano
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:34Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-30T05:28:34Z"
    status: "True"
    type: ContainersReady
  - lastTransitionTime: "2026-12-30T05:28:34Z"
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-30T05:28:34Z"
    status: "True"
    type: PodScheduled
  containerStatuses:
  - name: main
    restartCount: 0
    state:
      running:
        startedAt: "2026-12-30T05:28:34Z"
  phase: Running
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  annotations:
    basalt.sh/had-minimum: "true"
    basalt.sh/reports-checkpoints: "true"
  creationTimestamp: "2026-12-30T05:28:43Z"
  name: train
  namespace: default
  uid: "2d5c8e80-837f-438f-955c-9f3ccfb3091c"
spec:
  minMember: 1
  priorityClassName: low
  queue: default
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:43Z"
    status: "True"
    type: Scheduled
  phase: Running
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    basalt.sh/checkpoint-grace: "10m"
    basalt.sh/checkpoint-requested: "2026-12-30T05:28:51Z"
    basalt.sh/last-checkpoint-time: "2026-12-30T05:28:43Z"
    basalt.sh/placed: "true"
    scheduling.k8s.io/group-name: train
  creationTimestamp: "2026-12-30T05:28:43Z"
  name: train-0
  namespace: default
  uid: de540dd6-2a49-497f-b4ea-2c552792eb56
spec:
  containers:
  - image: none
    name: main
    resources:
      requests:
        cpu: "2"
  nodeName: node-1
  preemptionPolicy: PreemptLowerPriority
  priority: 10
  priorityClassName: low
  schedulerName: volcano
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:43Z"
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-30T05:28:43Z"
    status: "True"
    type: ContainersReady
  - lastTransitionTime: "2026-12-30T05:28:43Z"
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-30T05:28:43Z"
    status: "True"
    type: PodScheduled
  containerStatuses:
  - name: main
    restartCount: 0
    state:
      running:
        startedAt: "2026-12-30T05:28:43Z"
  phase: Running
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  creationTimestamp: "2026-12-30T05:28:51Z"
  name: small
  namespace: default
  uid: "282017d1-3bfb-4647-ac89-b0b485ffef35"
spec:
  minMember: 1
  priorityClassName: low
  queue: default
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:51Z"
    status: "True"
    type: Unschedulable
  phase: Inqueue
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    scheduling.k8s.io/group-name: small
  creationTimestamp: "2026-12-30T05:28:51Z"
  name: small-0
  namespace: default
  uid: "160bff0d-2049-412a-9b0e-967ba94953fc"
spec:
  containers:
  - image: none
    name: main
    resources:
      requests:
        cpu: "1"
  preemptionPolicy: PreemptLowerPriority
  priority: 10
  priorityClassName: low
  schedulerName: volcano
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:51Z"
    status: "False"
    type: PodScheduled
  phase: Pending
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  annotations: {}
  creationTimestamp: "2026-12-30T05:28:51Z"
  name: urgent
  namespace: default
  uid: "666f3e9a-4064-417b-bda4-6cf1b9e78355"
spec:
  minMember: 2
  priorityClassName: high
  queue: default
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:51Z"
    status: "True"
    type: Unschedulable
  phase: Inqueue
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    scheduling.k8s.io/group-name: urgent
  creationTimestamp: "2026-12-30T05:28:51Z"
  name: urgent-0
  namespace: default
  uid: "83247e39-c9cc-48fa-8a60-436118879f1c"
spec:
  containers:
  - image: none
    name: main
    resources:
      requests:
        cpu: "2"
  preemptionPolicy: PreemptLowerPriority
  priority: 1000
  priorityClassName: high
  schedulerName: volcano
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:51Z"
    status: "False"
    type: PodScheduled
  phase: Pending
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    scheduling.k8s.io/group-name: urgent
  creationTimestamp: "2026-12-30T05:28:51Z"
  name: urgent-1
  namespace: default
  uid: "67a54ab6-40ee-43f4-bc44-8445e84dc0c1"
spec:
  containers:
  - image: none
    name: main
    resources:
      requests:
        cpu: "2"
  preemptionPolicy: PreemptLowerPriority
  priority: 1000
  priorityClassName: high
  schedulerName: volcano
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-12-30T05:28:51Z"
    status: "False"
    type: PodScheduled
  phase: Pending
