apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames: [q, queue-v1beta1]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Weight, type: integer, jsonPath: .spec.weight}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A share of the cluster, which the PodGroups that name it draw on.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              description: The size of the share, and its limits.
              properties:
                weight:
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 65535
                  default: 1
                  description: The proportion plugin divides the cluster among busy queues in the ratio of these.
                capability:
                  type: object
                  description: The most that the queue may use. A resource that is left out has no cap.
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
                deserved:
                  type: object
                  description: The share as amounts, for the capacity plugin. Use above it can be reclaimed.
                  additionalProperties: *quantity
                guarantee:
                  type: object
                  description: Room that is kept from other queues even while this one is idle.
                  properties:
                    resource: {type: object, additionalProperties: *quantity}
                reclaimable:
                  type: boolean
                  description: Whether other queues may take back what this one uses above its share. Unset means yes.
                priority:
                  type: integer
                  format: int32
                  minimum: 0
                  description: Queues with a higher number are served first.
                parent:
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                  description: The queue above this one in the tree. Unset means root.
                dequeueStrategy:
                  type: string
                  enum: [fifo, traverse]
                  default: traverse
                  description: Whether a job that does not fit blocks those behind it (fifo) or is passed (traverse).
                affinity:
                  type: object
                  description: Node groups, by their volcano.sh/nodegroup-name label, to use and to stay off.
                  properties:
                    nodeGroupAffinity: &node-groups
                      type: object
                      properties:
                        requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: string}}
                        preferredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: string}}
                    nodeGroupAntiAffinity: *node-groups
                allowedNamespaces:
                  type: array
                  items: {type: string}
                  description: Stored for Volcano's NamespaceQueues, which Basalt does not serve.
                type:
                  type: string
                  maxLength: 253
                  description: Stored for other tools; it has no effect on scheduling.
                extendClusters:
                  type: array
                  description: Stored for multi-cluster tools; it has no effect on scheduling.
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      weight: {type: integer, format: int32}
                      capacity: {type: object, additionalProperties: *quantity}
            status:
              type: object
              description: Written by the scheduler and the queue controller.
              properties:
                state:
                  type: string
                  enum: [Open, Closing, Closed, Unknown]
                  description: Only an Open queue starts work. Closing is closed with groups left. Unset counts as Open.
                allocated:
                  type: object
                  description: What the queue's bound pods request in all.
                  additionalProperties: *quantity
                pending: &groups
                  type: integer
                  format: int32
                  minimum: 0
                  description: How many of the queue's PodGroups are in this phase.
                inqueue: *groups
                running: *groups
                unknown: *groups
                completed: *groups
                reservation:
                  type: object
                  description: Nodes and amounts that are set aside for the queue.
                  properties:
                    nodes: {type: array, items: {type: string}}
                    resource: {type: object, additionalProperties: *quantity}
