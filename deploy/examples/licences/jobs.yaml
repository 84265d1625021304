# For `basalt simulate`: three jobs of one minute that each need a seat, and a node for all of them.
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {allocatable: {cpu: "8", memory: 32Gi}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: solve
  annotations: {simulate.basalt.sh/copies: "3", simulate.basalt.sh/run-time: 1m}
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        metadata:
          annotations: {example.com/licence: matlab}
        spec:
          containers:
            - {name: main, image: example.com/solver, resources: {requests: {cpu: "1"}}}
