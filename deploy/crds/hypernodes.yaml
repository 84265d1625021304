apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
spec:
  group: topology.volcano.sh
  scope: Cluster
  names:
    kind: HyperNode
    listKind: HyperNodeList
    plural: hypernodes
    singular: hypernode
    shortNames: [hn]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Tier, type: integer, jsonPath: .spec.tier}
        - {name: TierName, type: string, jsonPath: .spec.tierName}
        - {name: NodeCount, type: integer, jsonPath: .status.nodeCount}
        - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].message', priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A domain of the network, such as a rack, whose nodes reach each other faster than they do others.
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              description: The domain's tier and what is in it.
              required: [tier, members]
              properties:
                tier:
                  type: integer
                  minimum: 0
                  description: Lower is closer. A job's highestTierAllowed is compared with it.
                tierName:
                  type: string
                  maxLength: 253
                  description: What a job's highestTierName refers to.
                members:
                  type: array
                  minItems: 1
                  maxItems: 5000
                  description: Nodes, or HyperNodes of lower tiers.
                  items:
                    type: object
                    required: [type, selector]
                    x-kubernetes-validations:
                      - rule: self.type != 'HyperNode' || has(self.selector.exactMatch)
                        message: a HyperNode can be selected only by exactMatch
                    properties:
                      type:
                        type: string
                        enum: [Node, HyperNode]
                        description: The kind of object that the selector picks.
                      selector:
                        type: object
                        description: Exactly one way to pick them.
                        x-kubernetes-validations:
                          - rule: '[has(self.exactMatch), has(self.regexMatch), has(self.labelMatch)].exists_one(given, given)'
                            message: give exactly one of exactMatch, regexMatch and labelMatch
                        properties:
                          exactMatch:
                            type: object
                            description: One object.
                            required: [name]
                            properties:
                              name: {type: string, minLength: 1, maxLength: 253, description: Its name.}
                          regexMatch:
                            type: object
                            description: The nodes whose names match.
                            required: [pattern]
                            properties:
                              pattern:
                                type: string
                                minLength: 1
                                maxLength: 1024
                                description: In RE2's syntax. It matches anywhere in the name unless it has ^ and $.
                                x-kubernetes-validations:
                                  # Only compiling the pattern can fail. The API server prices this by maxLength times maxItems.
                                  - rule: "''.matches(self) in [true, false]"
                                    message: the pattern does not compile
                          labelMatch:
                            type: object
                            x-kubernetes-map-type: atomic
                            description: The nodes whose labels match. An empty selector matches none.
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties: {type: string}
                                description: Labels that a node must have.
                              matchExpressions:
                                type: array
                                x-kubernetes-list-type: atomic
                                description: Requirements that a node must meet.
                                items:
                                  type: object
                                  required: [key, operator]
                                  properties:
                                    key: {type: string}
                                    operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                    values:
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      items: {type: string}
            status:
              type: object
              description: What Basalt has made of the spec.
              properties:
                nodeCount:
                  type: integer
                  format: int64
                  minimum: 0
                  description: The nodes in the domain, with those of the HyperNodes below it.
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  description: Valid is False while a member is left out, and its message says why.
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
