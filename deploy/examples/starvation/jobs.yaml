# A stream of small jobs that keeps 32 GPUs nearly full for eight hours, and a gang that needs them all.
# docs/internals/benchmarks.md has the figures.
#
#   basalt simulate -f deploy/examples/starvation --scheduler-conf conf/default.conf conf/sla.conf
apiVersion: v1
kind: Node
metadata:
  name: gpu
  annotations: {simulate.basalt.sh/copies: "4"}
status:
  allocatable: {nvidia.com/gpu: "8"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: large
  annotations: {simulate.basalt.sh/arrival: 1h, simulate.basalt.sh/run-time: 30m}
spec:
  tasks:
    - name: worker
      replicas: 4
      template:
        spec:
          containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 8}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: long
  annotations:
    simulate.basalt.sh/copies: "240"
    simulate.basalt.sh/arrival-interval: 2m
    simulate.basalt.sh/run-time: 20m
spec:
  template:
    spec:
      activeDeadlineSeconds: 1200
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: short
  annotations:
    simulate.basalt.sh/copies: "480"
    simulate.basalt.sh/arrival-interval: 1m
    simulate.basalt.sh/run-time: 4m
spec:
  template:
    spec:
      activeDeadlineSeconds: 300
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 2}}}]
