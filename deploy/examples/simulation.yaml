# A full GPU cluster, and urgent jobs that keep arriving. docs/reference/cli.md explains the annotations.
#
#   basalt simulate -f deploy/examples/simulation.yaml --scheduler-conf conf/cooldown.conf conf/checkpoint.conf
apiVersion: v1
kind: Node
metadata:
  name: gpu
  annotations: {simulate.basalt.sh/copies: "4"}
status:
  allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
# Saves every 20 minutes, and within a minute when it is asked.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pretrain
  annotations:
    simulate.basalt.sh/run-time: 8h
    simulate.basalt.sh/checkpoint-interval: 20m
    simulate.basalt.sh/save-time: 1m
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        metadata:
          annotations: {basalt.sh/checkpoint-grace: 2m}
        spec:
          containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 8}}}]
---
# They save every 30 minutes, and cannot be asked to.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  annotations:
    simulate.basalt.sh/copies: "2"
    simulate.basalt.sh/arrival: 5m
    simulate.basalt.sh/arrival-interval: 10m
    simulate.basalt.sh/run-time: 7h
    simulate.basalt.sh/checkpoint-interval: 30m
spec:
  template:
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}]
---
# They never save.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  annotations:
    simulate.basalt.sh/copies: "2"
    simulate.basalt.sh/arrival: 20m
    simulate.basalt.sh/run-time: 5h
spec:
  template:
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: evaluate
  annotations:
    simulate.basalt.sh/copies: "3"
    simulate.basalt.sh/arrival: 1h50m
    simulate.basalt.sh/arrival-interval: 1h35m
    simulate.basalt.sh/run-time: 25m
spec:
  schedulerName: volcano
  priorityClassName: urgent
  containers: [{name: main, image: evaluator, resources: {limits: {nvidia.com/gpu: 8}}}]
