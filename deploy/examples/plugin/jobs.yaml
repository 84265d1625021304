# For `basalt simulate`, with scheduler.conf and the example plugin. Of three jobs the two with the lowest tickets
# start, and none on the other tenant's node. The urgent one then evicts the job that is not pinned.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: cheap}, status: {capacity: {cpu: 1}}}
  - {apiVersion: v1, kind: Node, metadata: {name: a-dear, labels: {example.com/price: "2"}}, status: {capacity: {cpu: 1}}}
  - {apiVersion: v1, kind: Node, metadata: {name: theirs, labels: {example.com/tenant: x}}, status: {capacity: {cpu: 8}}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata:
      name: a-third
      labels: {example.com/ticket: "3"}
      annotations: &an-hour {simulate.basalt.sh/run-time: 1h}
    spec:
      tasks: &one-cpu
        - name: main
          replicas: 1
          template:
            spec: &pod
              containers: [{name: main, image: worker, resources: {requests: {cpu: 1}}}]
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: first, labels: {example.com/ticket: "1"}, annotations: *an-hour}
    spec:
      tasks: [{name: main, replicas: 1, template: {metadata: {labels: {example.com/pinned: "yes"}}, spec: *pod}}]
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: second, labels: {example.com/ticket: "2"}, annotations: *an-hour}
    spec:
      tasks: [{name: main, replicas: 1, template: {metadata: {labels: {example.com/price: "5"}}, spec: *pod}}]
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata:
      name: urgent
      annotations: {simulate.basalt.sh/arrival: 10m, simulate.basalt.sh/run-time: 10m}
    spec: {priorityClassName: high, tasks: *one-cpu}
