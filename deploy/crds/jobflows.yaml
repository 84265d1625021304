# JobTemplate and JobFlow are one document so that they can share the schema of a part of a Job's spec.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: jobtemplates.flow.volcano.sh
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobTemplate, listKind: JobTemplateList, plural: jobtemplates, singular: jobtemplate, shortNames: [jt]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              description: The Job that each JobFlow creates for its step of this name.
              required: [spec]
              # These are not in the shared schema, because for the 200 patches of a JobFlow they would cost too much.
              x-kubernetes-validations:
                - rule: >-
                    !has(self.spec.policies) ||
                    !self.spec.policies.exists(p, (has(p.event) && p.event == '*') || (has(p.events) && '*' in p.events)) ||
                    self.spec.policies.all(p, (!has(p.event) || p.event == '*') && (!has(p.events) || p.events.all(e, e == '*')))
                  fieldPath: .spec.policies
                  message: "'*' must be the only event"
                - rule: >-
                    !has(self.spec.tasks) || self.spec.tasks.all(t, !has(t.policies) ||
                    !t.policies.exists(p, (has(p.event) && p.event == '*') || (has(p.events) && '*' in p.events)) ||
                    t.policies.all(p, (!has(p.event) || p.event == '*') && (!has(p.events) || p.events.all(e, e == '*'))))
                  fieldPath: .spec.tasks
                  message: "'*' must be the only event in a task's policies"
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                metadata: {type: object}
                # The fields of a Job's spec in jobs.yaml; a test compares the two. It has no defaults, which in a
                # patch would override the template, and no rules across fields, which hold only once it is patched.
                spec: &partial-job-spec
                  type: object
                  description: Any part of a Job's spec. `kubectl explain vcjob.spec` describes the fields.
                  properties:
                    schedulerName: &name {type: string, maxLength: 63}
                    queue: {type: string, maxLength: 263}
                    priorityClassName: &long-name {type: string, maxLength: 253}
                    minAvailable: &count {type: integer, format: int32, minimum: 0}
                    minSuccess: &positive {type: integer, format: int32, minimum: 1}
                    maxRetry: *count
                    ttlSecondsAfterFinished: *count
                    runningEstimate: &text {type: string}
                    plugins:
                      type: object
                      maxProperties: 8
                      additionalProperties: &texts {type: array, items: {type: string}}
                    policies: &policies
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [action]
                        properties:
                          action:
                            type: string
                            enum: [AbortJob, RestartJob, RestartTask, RestartPod, RestartPartition, TerminateJob, CompleteJob, ResumeJob]
                          event: &event
                            type: string
                            enum: ['*', PodFailed, PodEvicted, PodPending, TaskCompleted, TaskFailed, Unknown, JobUpdated]
                          events: {type: array, maxItems: 16, items: *event}
                          exitCode: &integer {type: integer, format: int32}
                          timeout:
                            type: string
                            pattern: '^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$'
                    volumes:
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [mountPath]
                        properties:
                          mountPath: {type: string, maxLength: 1024}
                          volumeClaimName: *long-name
                          volumeClaim: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    networkTopology: &network-topology
                      type: object
                      properties:
                        mode: {type: string, enum: [hard, soft]}
                        highestTierAllowed: {type: integer, minimum: 0}
                        highestTierName: *long-name
                    deletionPolicy:
                      type: object
                      properties:
                        onSuccess: &deletion {type: string, enum: [DeleteNone, DeleteWorkers, DeleteCluster, DeleteSelf]}
                        onFailure: *deletion
                        headTasks: {type: array, maxItems: 16, items: *name}
                        rules:
                          type: array
                          maxItems: 8
                          items:
                            type: object
                            required: [when, policy]
                            properties:
                              when: {type: string, enum: [Success, Failure]}
                              policy: *deletion
                              ttlSeconds: *count
                    redeploy:
                      type: object
                      properties:
                        driver: {type: string, enum: [annotations, flink]}
                        savepointTimeoutSeconds: *positive
                        savepointDisabled: &switch {type: boolean}
                        maxCheckpointRestoreAgeSeconds: *count
                        fallbackWithoutState: *switch
                        allowNonRestoredState: *switch
                        startTimeoutSeconds: *positive
                        skipFitCheck: *switch
                        savepointPath: {type: string, maxLength: 4096, pattern: '^\P{Cc}*$'}
                        restartNonce: *text
                        forceRollback: *switch
                        deleteMode: {type: string, enum: [None, Savepoint]}
                        flink:
                          type: object
                          properties:
                            port: {type: integer, minimum: 1, maximum: 65535}
                            basaltNamespace: *name
                    tasks:
                      type: array
                      maxItems: 128
                      items:
                        type: object
                        properties:
                          name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                          replicas: {type: integer, format: int32, minimum: 0, maximum: 100000}
                          minAvailable: *count
                          maxRetry: *count
                          template:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            # Only the amounts are checked here, as in jobs.yaml.
                            properties:
                              spec:
                                x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                properties:
                                  resources: &resources
                                    x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    properties:
                                      requests: &amounts
                                        x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        additionalProperties:
                                          x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                          minimum: 0
                                          pattern: '^ *\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)? *$'
                                      limits: *amounts
                                  containers: &containers
                                    x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      properties: {resources: *resources}
                                  initContainers: *containers
                          policies: *policies
                          dependsOn:
                            type: object
                            properties: {name: *texts, iteration: *text}
                          topologyPolicy: {type: string, enum: [none, best-effort, restricted, single-numa-node]}
                          partitionPolicy:
                            type: object
                            required: [totalPartitions, partitionSize]
                            properties:
                              totalPartitions: *positive
                              partitionSize: *positive
                              minPartitions: *count
                              networkTopology: *network-topology
                status:
                  type: object
                  description: Written by the JobFlow controller.
                  properties:
                    jobDependsOnList:
                      type: array
                      items: *text
                      description: The Jobs that were made of it and still exist; the first 1,000 by name.

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: jobflows.flow.volcano.sh
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobFlow, listKind: JobFlowList, plural: jobflows, singular: jobflow, shortNames: [jf]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Status, type: string, jsonPath: .status.state.phase}
            - {name: Reason, type: string, jsonPath: .status.state.reason}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Message, type: string, jsonPath: .status.state.message, priority: 1}
          schema:
            openAPIV3Schema:
              type: object
              description: Runs Jobs in the order of their dependencies, each of them once.
              x-kubernetes-validations:
                # Only a new one has no status. One that Volcano stored must still be able to get its status.
                - rule: has(self.status) || (has(self.spec) && has(self.spec.flows))
                  message: spec.flows must have a step
                - rule: >-
                    has(self.status) || !has(self.spec) || !has(self.spec.flows) ||
                    self.spec.flows.all(f, size(self.metadata.name) + size(f.name) < 63)
                  fieldPath: .spec.flows
                  message: the name of a step's Job, <flow>-<step>, must be at most 63 characters
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                metadata: {type: object}
                spec:
                  type: object
                  description: The steps. An edit applies to those that have not started.
                  properties:
                    jobRetainPolicy:
                      type: string
                      enum: [retain, delete]
                      description: With delete, the Jobs are deleted once all have completed. By default they stay.
                    flows:
                      type: array
                      minItems: 1
                      maxItems: 200
                      description: The steps, in any order. Each becomes the Job <flow>-<step>.
                      x-kubernetes-validations:
                        - rule: self.all(f, self.exists_one(g, g.name == f.name))
                          message: a step's name may occur only once
                        - rule: >-
                            self.all(f, !has(f.dependsOn) || !has(f.dependsOn.targets) ||
                            sets.contains(self.map(g, g.name), f.dependsOn.targets))
                          message: dependsOn.targets must name steps of this JobFlow
                      items:
                        type: object
                        required: [name]
                        x-kubernetes-validations:
                          - rule: '!has(self.dependsOn) || !has(self.dependsOn.targets) || !(self.name in self.dependsOn.targets)'
                            fieldPath: .dependsOn.targets
                            message: a step cannot depend on itself
                        properties:
                          name:
                            type: string
                            maxLength: 61
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                            description: The step's name, and that of its JobTemplate in the same namespace.
                          dependsOn:
                            type: object
                            description: What the step waits for.
                            properties:
                              targets:
                                type: array
                                maxItems: 200
                                items: {type: string, maxLength: 61}
                                description: The steps whose Jobs must complete first.
                              probe:
                                type: object
                                description: Lets the step start while its targets still run.
                                properties:
                                  taskStatusList:
                                    type: array
                                    description: A target that has some of these tasks will do once they all are this far.
                                    items:
                                      type: object
                                      properties:
                                        taskName: *long-name
                                        phase: {type: string, maxLength: 63, description: 'Running, or Succeeded, or its synonym Completed.'}
                                  httpGetList:
                                    type: array
                                    description: Not supported. With it, the step waits until its targets have completed.
                                    items:
                                      type: object
                                      properties:
                                        taskName: *long-name
                                        path: *text
                                        port: &port {type: integer, minimum: 0, maximum: 65535}
                                        httpHeader:
                                          type: object
                                          properties: {name: *text, value: *text}
                                  tcpSocketList:
                                    type: array
                                    description: Not supported. With it, the step waits until its targets have completed.
                                    items:
                                      type: object
                                      required: [port]
                                      properties: {taskName: *long-name, port: *port}
                          patch:
                            type: object
                            description: What this step changes in its template. Tasks, containers and variables are matched by name.
                            properties:
                              jobSpec: *partial-job-spec
                status:
                  type: object
                  description: Written by the JobFlow controller. The lists hold names of Jobs, also of deleted ones.
                  properties:
                    state:
                      type: object
                      description: The phase, with why it has failed or what keeps a step from starting.
                      properties:
                        phase: {type: string, enum: [Pending, Running, Succeed, Failed, Terminating]}
                        reason: *text
                        message: *text
                    pendingJobs: *texts
                    runningJobs: *texts
                    completedJobs: *texts
                    failedJobs: *texts
                    terminatedJobs: *texts
                    unKnowJobs: {type: array, items: *text, description: 'Jobs that are Restarting, Aborting or Aborted.'}
                    jobStatusList:
                      type: array
                      description: Every Job that has been created. A step whose Job is here is never started again.
                      items:
                        type: object
                        properties:
                          name: *text
                          state: *text
                          startTimestamp: &time {type: string, format: date-time}
                          endTimestamp: *time
                          restartCount: *count
                          runningHistories:
                            type: array
                            description: Its latest phases.
                            items:
                              type: object
                              properties: {state: *text, startTimestamp: *time, endTimestamp: *time}
                    conditions:
                      type: object
                      description: By the Job's name, its phase and the phases of its pods.
                      additionalProperties:
                        type: object
                        properties:
                          phase: *text
                          createTime: *time
                          runningDuration: *text
                          taskStatusCount:
                            type: object
                            additionalProperties:
                              type: object
                              properties:
                                phase: {type: object, additionalProperties: *integer}
