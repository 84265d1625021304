apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: commands.bus.volcano.sh
spec:
  group: bus.volcano.sh
  scope: Namespaced
  names: {kind: Command, listKind: CommandList, plural: commands, singular: command}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Action, type: string, jsonPath: .action}
        - {name: Target, type: string, jsonPath: .target.name}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: An order for a Job or a Queue. It is deleted when it has been taken.
          required: [action, target]
          x-kubernetes-validations:
            - rule: >-
                self.target.kind != 'Job' ||
                self.action in ['AbortJob', 'ResumeJob', 'RestartJob', 'TerminateJob', 'CompleteJob']
              fieldPath: .action
              message: a Job takes AbortJob, ResumeJob, RestartJob, TerminateJob or CompleteJob
            - rule: self.target.kind != 'Queue' || self.action in ['OpenQueue', 'CloseQueue']
              fieldPath: .action
              message: a Queue takes OpenQueue or CloseQueue
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            action:
              type: string
              description: AbortJob suspends a Job and ResumeJob resumes it. OpenQueue and CloseQueue are for Queues.
            target:
              type: object
              x-kubernetes-map-type: atomic
              description: Found by name; a Job must be in the Command's namespace.
              required: [apiVersion, kind, name]
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                name: {type: string}
                uid: {type: string}
                controller: {type: boolean}
                blockOwnerDeletion: {type: boolean}
            reason: {type: string, description: 'One word, for people.'}
            message: {type: string, description: 'A sentence, for people.'}
