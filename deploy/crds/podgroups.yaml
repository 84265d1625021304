apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
    shortNames: [pg, podgroup-v1beta1]
  versions:
    - name: v1beta1
      served: true
      storage: true
      # No status subresource: Volcano's clients write the status by updating the whole object.
      subresources: {}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Runnings, type: integer, jsonPath: .status.running}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            A gang: pods that are bound together or not at all. A pod joins the group in its namespace
            that its scheduling.k8s.io/group-name annotation names.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              description: What the gang needs before any member is bound.
              properties:
                minMember:
                  type: integer
                  format: int32
                  minimum: 0
                  description: How many pods must fit at once. Pods beyond this number are surplus.
                minTaskMember:
                  type: object
                  additionalProperties: {type: integer, format: int32}
                  description: >-
                    The minimum for each role (a pod's volcano.sh/task-spec). It counts only when
                    minMember is at least the sum of these.
                minResources:
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
                  description: What the queue must be able to grant before the group leaves Pending.
                queue:
                  type: string
                  default: default
                  maxLength: 263
                  pattern: '^(namespace/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                  description: The Queue that is charged for the pods. A namespace may name another in place of default.
                priorityClassName:
                  type: string
                  maxLength: 253
                  description: >-
                    The PriorityClass that ranks the gang against others. Without one, the cluster's
                    default class applies, or else priority 0.
                networkTopology: &network-topology
                  type: object
                  description: How close together in the network the pods have to be.
                  properties:
                    mode:
                      type: string
                      enum: [hard, soft]
                      default: hard
                      description: Whether the limit is a requirement (hard) or a preference (soft).
                    highestTierAllowed:
                      type: integer
                      minimum: 0
                      description: The widest network tier that the pods may span, by number.
                    highestTierName:
                      type: string
                      maxLength: 253
                      description: The widest network tier that the pods may span, by name.
                subGroupPolicy:
                  type: array
                  description: Rules that divide the pods into smaller gangs. A pod follows the first that it matches.
                  items:
                    type: object
                    properties:
                      name: {type: string, maxLength: 253}
                      subGroupSize:
                        type: integer
                        format: int32
                        minimum: 1
                        default: 1
                        description: How many pods make one sub-group.
                      minSubGroups:
                        type: integer
                        format: int32
                        minimum: 0
                        default: 0
                        description: How many whole sub-groups must fit at once.
                      labelSelector: &selector
                        type: object
                        x-kubernetes-map-type: atomic
                        description: The objects that this rule covers, by their labels.
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties: {type: string}
                          matchExpressions:
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {type: string}
                                operator: {type: string}
                                values:
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items: {type: string}
                      matchLabelKeys:
                        type: array
                        x-kubernetes-list-type: atomic
                        items: {type: string}
                        description: Pods that agree on the values of these labels share a sub-group.
                      networkTopology: *network-topology
                topologyAffinity:
                  type: object
                  description: Stored for Volcano. A group with a required term waits, since Basalt cannot check it.
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    podGroupAntiAffinity:
                      type: object
                      description: The PodGroups that this one is to share no network domain with.
                      properties:
                        required: &group-terms
                          type: array
                          items:
                            type: object
                            properties:
                              podGroupSelector: *selector
                              namespaceSelector: *selector
                              topologyTier: {type: integer, format: int32, minimum: 0}
                              topologyTierName: {type: string, maxLength: 253}
                              weight: {type: integer, format: int32, minimum: 1, maximum: 100}
                        preferred: *group-terms
            status:
              type: object
              description: Written by the scheduler.
              properties:
                phase:
                  type: string
                  enum: [Pending, Inqueue, Running, Unknown, Completed]
                  description: >-
                    Pending until the queue admits the group, Inqueue until its minimum is bound, then Running
                    and Completed. Unknown means that some members run while the minimum does not fit.
                running: {type: integer, format: int32, minimum: 0, description: Members that run now.}
                succeeded: {type: integer, format: int32, minimum: 0, description: Members that ended well.}
                failed: {type: integer, format: int32, minimum: 0, description: Members that ended badly.}
                conditions:
                  type: array
                  description: Whether the gang is Scheduled or Unschedulable, and why.
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
