# Made from deploy/chart by `make manifest`; edit that. Apply deploy/crds with it.
#
# To remove Basalt but not the namespace, which Volcano may share:
#   kubectl delete -f deploy/basalt.yaml -l app.kubernetes.io/name=basalt
apiVersion: v1
kind: Namespace
metadata:
  name: volcano-system
---
# GKE admits pods of this class outside kube-system only under a quota. It counts Volcano's too.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: basalt
      app.kubernetes.io/instance: "basalt"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
---
# Everybody may ask. The scheduler answers only what the caller's rights to pods, queues and nodes allow.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "basalt-api-caller"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: api
rules:
  - apiGroups: [api.basalt.sh]
    resources: [explanations, forecasts, overviews, queuereports, schedulerversions, startestimates]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "basalt"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
rules:
  # Reading the cluster.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes, namespaces, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list, watch]}
  # The network, from HyperNodes or from the levels of Volcano's label discovery.
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [volcano-controller-configmap], verbs: [list, watch]}
  # Devices: DRA, and the names of the resources of shared GPUs.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [configmaps], resourceNames: [volcano-vgpu-device-config], verbs: [list, watch]}
  # The gang size and annotations of pods that name no group.
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  # Checking the callers of the workload route and of the API.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # Binds, evictions, requests to save, volumes, devices and statuses.
  - {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [update, patch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues/status], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [create, update]}
  # The podgroup and job controllers.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, delete]}
  # The queue and job controllers.
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch, delete]}
  # The job and cron controllers.
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, patch, delete]}
  # Each names both kinds as owners: a CronJob owns its Jobs' common claims, and a Job its trial pods.
  - {apiGroups: [batch.volcano.sh], resources: [jobs/finalizers, cronjobs/finalizers], verbs: [update]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, cronjobs.batch.volcano.sh]
    verbs: [get]
  # The job controller, with the volumes and plugins of Jobs.
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  # The hypernode controller.
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes/status], verbs: [update]}
  # The cron controller.
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs/status], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}  # As dry runs, which check templates.
  # The flow controller.
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [get, list, watch]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows/status, jobflows/finalizers, jobtemplates/status], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, jobflows.flow.volcano.sh, jobtemplates.flow.volcano.sh]
    verbs: [get]
---
# For users. Nothing is bound to these two.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "basalt-viewer"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
rules:
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get, list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [get, list, watch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "basalt-editor"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
rules:
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get, list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs, cronjobs], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "basalt-api-caller"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "basalt-api-caller"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "basalt"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "basalt"}
subjects: [{kind: ServiceAccount, name: "basalt", namespace: "volcano-system"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
rules:
  # The conf, and its last good copy.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["volcano-scheduler-configmap", "volcano-scheduler-configmap-last-good"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["volcano-scheduler-configmap-last-good"]
    verbs: [update]
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  # The accounts.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [basalt-usage,
      basalt-usage-0, basalt-usage-1, basalt-usage-2, basalt-usage-3, basalt-usage-4, basalt-usage-5,
      basalt-usage-6, basalt-usage-7, basalt-usage-8, basalt-usage-9, basalt-usage-10, basalt-usage-11,
      basalt-usage-12, basalt-usage-13, basalt-usage-14, basalt-usage-15, basalt-usage-16, basalt-usage-17,
      basalt-usage-18, basalt-usage-19, basalt-usage-20, basalt-usage-21, basalt-usage-22, basalt-usage-23,
      basalt-usage-24, basalt-usage-25, basalt-usage-26, basalt-usage-27, basalt-usage-28, basalt-usage-29,
      basalt-usage-30, basalt-usage-31, basalt-usage-32, basalt-usage-33, basalt-usage-34, basalt-usage-35,
      basalt-usage-36, basalt-usage-37, basalt-usage-38, basalt-usage-39, basalt-usage-40, basalt-usage-41,
      basalt-usage-42, basalt-usage-43, basalt-usage-44, basalt-usage-45, basalt-usage-46, basalt-usage-47,
      basalt-usage-48, basalt-usage-49, basalt-usage-50, basalt-usage-51, basalt-usage-52, basalt-usage-53,
      basalt-usage-54, basalt-usage-55, basalt-usage-56, basalt-usage-57, basalt-usage-58, basalt-usage-59,
      basalt-usage-60, basalt-usage-61, basalt-usage-62, basalt-usage-63, basalt-usage-64, basalt-usage-65,
      basalt-usage-66, basalt-usage-67, basalt-usage-68, basalt-usage-69, basalt-usage-70, basalt-usage-71,
      basalt-usage-72, basalt-usage-73, basalt-usage-74, basalt-usage-75, basalt-usage-76, basalt-usage-77,
      basalt-usage-78, basalt-usage-79, basalt-usage-80, basalt-usage-81, basalt-usage-82, basalt-usage-83,
      basalt-usage-84, basalt-usage-85, basalt-usage-86, basalt-usage-87, basalt-usage-88, basalt-usage-89,
      basalt-usage-90]
    verbs: [get, update]
  # The election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [volcano], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
# For `basalt usage`, which shows the accounts of all tenants. Nothing is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "basalt-usage-viewer"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [basalt-usage,
      basalt-usage-0, basalt-usage-1, basalt-usage-2, basalt-usage-3, basalt-usage-4, basalt-usage-5,
      basalt-usage-6, basalt-usage-7, basalt-usage-8, basalt-usage-9, basalt-usage-10, basalt-usage-11,
      basalt-usage-12, basalt-usage-13, basalt-usage-14, basalt-usage-15, basalt-usage-16, basalt-usage-17,
      basalt-usage-18, basalt-usage-19, basalt-usage-20, basalt-usage-21, basalt-usage-22, basalt-usage-23,
      basalt-usage-24, basalt-usage-25, basalt-usage-26, basalt-usage-27, basalt-usage-28, basalt-usage-29,
      basalt-usage-30, basalt-usage-31, basalt-usage-32, basalt-usage-33, basalt-usage-34, basalt-usage-35,
      basalt-usage-36, basalt-usage-37, basalt-usage-38, basalt-usage-39, basalt-usage-40, basalt-usage-41,
      basalt-usage-42, basalt-usage-43, basalt-usage-44, basalt-usage-45, basalt-usage-46, basalt-usage-47,
      basalt-usage-48, basalt-usage-49, basalt-usage-50, basalt-usage-51, basalt-usage-52, basalt-usage-53,
      basalt-usage-54, basalt-usage-55, basalt-usage-56, basalt-usage-57, basalt-usage-58, basalt-usage-59,
      basalt-usage-60, basalt-usage-61, basalt-usage-62, basalt-usage-63, basalt-usage-64, basalt-usage-65,
      basalt-usage-66, basalt-usage-67, basalt-usage-68, basalt-usage-69, basalt-usage-70, basalt-usage-71,
      basalt-usage-72, basalt-usage-73, basalt-usage-74, basalt-usage-75, basalt-usage-76, basalt-usage-77,
      basalt-usage-78, basalt-usage-79, basalt-usage-80, basalt-usage-81, basalt-usage-82, basalt-usage-83,
      basalt-usage-84, basalt-usage-85, basalt-usage-86, basalt-usage-87, basalt-usage-88, basalt-usage-89,
      basalt-usage-90]
    verbs: [get]
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [volcano], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "basalt"}
subjects: [{kind: ServiceAccount, name: "basalt", namespace: "volcano-system"}]
---
apiVersion: v1
kind: Service
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
spec:
  selector:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    - {name: workloads, port: 8081, targetPort: workloads}
    - {name: api, port: 9443, targetPort: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "basalt"
  namespace: "volcano-system"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: basalt
      app.kubernetes.io/instance: "basalt"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: basalt
        app.kubernetes.io/instance: "basalt"
    spec:
      serviceAccountName: "basalt"
      priorityClassName: "system-cluster-critical"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: basalt
              app.kubernetes.io/instance: "basalt"
      containers:
        - name: basalt
          image: "basalt:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --scheduler-name=volcano,basalt
            - "--scheduler-configmap=volcano-system/volcano-scheduler-configmap:volcano-scheduler.conf"
            - --controllers=job,cron,flow,podgroup,queue,hypernode
            - --leader-elect-resource-namespace=volcano-system
            - --log-format=text
            - --workload-address=:8081
            - --workload-url=http://basalt.volcano-system.svc:8081
            - "--sidecar-image=basalt:0.1.0"
            - --api-service-address=:9443
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: workloads, containerPort: 8081}
            - {name: api, containerPort: 9443}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
---
# The command line and the console reach the scheduler through the API server.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.api.basalt.sh
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: api
spec:
  group: api.basalt.sh
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: "basalt", namespace: "volcano-system", port: 9443}
  # Each replica makes a certificate of its own. No user's credential passes over this connection.
  insecureSkipTLSVerify: true
---
# Basalt trusts what it has stored on a PodGroup, so only a scheduler may write that.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-holds"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podgroups]}
  validations:
    - expression: >-
        !has(object.metadata.annotations) ||
        ['basalt.sh/hold', 'basalt.sh/move', 'basalt.sh/kept-room', 'basalt.sh/evicted-at', 'basalt.sh/run-time'].all(key,
          !(key in object.metadata.annotations) ||
          (oldObject != null && has(oldObject.metadata.annotations) && key in oldObject.metadata.annotations &&
           oldObject.metadata.annotations[key] == object.metadata.annotations[key])) ||
        authorizer.group('').resource('pods').subresource('binding').check('create').allowed()
      message: >-
        only a scheduler may set basalt.sh/hold, basalt.sh/move, basalt.sh/kept-room, basalt.sh/evicted-at or
        basalt.sh/run-time
      reason: Forbidden
---
# A Command in any namespace can name a Queue.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-commands"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [bus.volcano.sh], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [commands]}
  validations:
    - expression: >-
        !has(object.target) || object.target.kind != 'Queue' ||
        authorizer.group('scheduling.volcano.sh').resource('queues').name(object.target.name).check('update').allowed()
      message: a Command for a Queue takes the right to update that Queue
      reason: Forbidden
---
# Nobody is charged for what another runs. Controllers copy the annotation from templates that were checked here.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-users"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [pods, replicationcontrollers]}
      - {apiGroups: ["apps"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [deployments, replicasets, statefulsets, daemonsets]}
      - {apiGroups: ["batch"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
      - {apiGroups: ["batch.volcano.sh"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
      - {apiGroups: ["flow.volcano.sh"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobflows, jobtemplates]}
      - {apiGroups: ["scheduling.volcano.sh"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podgroups]}
  matchConditions:
    - name: not-a-built-in-controller
      expression: >-
        request.userInfo.username != 'system:kube-controller-manager' &&
        !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')
  variables:
    # Of the object and of all its templates, after the request and before it.
    - name: users
      expression: >-
        (oldObject == null ? [object] : [object, oldObject]).map(version,
          ([version, version.?spec.?jobTemplate.orValue({})] +
           version.?spec.?flows.orValue([]).map(flow, dyn({'spec': flow.?patch.?jobSpec.orValue({})}))).map(job,
            ([job, job.?spec.?template.orValue({})] +
             job.?spec.?tasks.orValue([]).map(task, task.?template.orValue({}))).map(each,
              string(each.?metadata.?annotations[?'basalt.sh/user'].orValue(''))).join('\n')).join('\n').split('\n'))
    - name: others
      expression: >-
        variables.users[0].filter(user,
          user != '' && user != request.userInfo.username && (oldObject == null || !(user in variables.users[1])))
  validations:
    - expression: >-
        size(variables.others) == 0 ||
        authorizer.group('').resource('pods').subresource('binding').check('create').allowed() ||
        authorizer.group('basalt.sh').resource('users').namespace(request.namespace).check('use').allowed()
      messageExpression: >-
        'annotation basalt.sh/user must be your own user name, ' + request.userInfo.username +
        ', unless you may use users.basalt.sh'
      reason: Forbidden
---
# A Queue's mistakes are listed before and after the request, and only a new one is refused. So a Queue that is
# stored with one stays editable.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-queues"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [queues]}
  variables:
    - name: versions
      expression: "oldObject == null ? [object] : [object, oldObject]"
    - name: amounts
      expression: >-
        variables.versions.map(q, {
          'capability': q.?spec.?capability.orValue({}),
          'deserved': q.?spec.?deserved.orValue({}),
          'guarantee.resource': q.?spec.?guarantee.?resource.orValue({})})
    # A cpu or memory of 0 is no limit.
    - name: amountMistakes
      expression: >-
        variables.amounts.map(a, (
          ['capability', 'deserved', 'guarantee.resource'].map(field,
            a[field].filter(r, !isQuantity(string(a[field][r])) ||
                               quantity(string(a[field][r])).isLessThan(quantity('0')))
              .map(r, 'spec.' + field + '[' + r + '] must be a quantity of 0 or more').join('\n')) +
          ['capability', 'deserved', 'guarantee.resource'].map(field,
            a[field].filter(r, (r == 'pods' || (r.contains('/') && !r.contains('kubernetes.io/'))) &&
                               string(a[field][r]).matches('^[0-9]*[.][0-9]*[1-9][0-9]*$|[1-9][0-9]{0,2}m$') &&
                               !string(a[field][r]).endsWith('000m'))
              .map(r, 'spec.' + field + '[' + r + '] must be a whole number').join('\n')) +
          [['guarantee.resource', 'capability'], ['guarantee.resource', 'deserved'], ['deserved', 'capability']].map(f,
            a[f[0]].filter(r, r in a[f[1]] && isQuantity(string(a[f[0]][r])) && isQuantity(string(a[f[1]][r])) &&
                              !(r in ['cpu', 'memory'] && quantity(string(a[f[1]][r])).compareTo(quantity('0')) == 0) &&
                              quantity(string(a[f[0]][r])).isGreaterThan(quantity(string(a[f[1]][r]))))
              .map(r, 'spec.' + f[0] + '[' + r + '] must not be above spec.' + f[1] + '[' + r + ']').join('\n'))
        ).join('\n').split('\n'))
    - name: paths
      expression: >-
        variables.versions.map(q, [
          string(q.metadata.?annotations[?'volcano.sh/hierarchy'].orValue('')),
          string(q.metadata.?annotations[?'volcano.sh/hierarchy-weights'].orValue(''))])
    - name: treeMistakes
      expression: >-
        variables.paths.map(p, p == ['', ''] ? [''] : [
          p[0].split('/').exists(level, level == '') || size(p[0].split('/')) > 32 ?
            'annotation volcano.sh/hierarchy must be 1 to 32 names between slashes, such as root/eng' : '',
          p[1] == '' || size(p[0].split('/')) != size(p[1].split('/')) ?
            'annotation volcano.sh/hierarchy-weights must have one weight for each level of volcano.sh/hierarchy' : '',
          p[1] != '' && p[1].split('/').exists(w,
              !w.matches('^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$') || !w.matches('^[^eE]*[1-9]')) ?
            'annotation volcano.sh/hierarchy-weights must be numbers above 0' : ''])
    - name: parentMistakes
      expression: >-
        variables.versions.map(q, [q.metadata.name != 'root' && q.?spec.?parent.orValue('') == q.metadata.name ?
          'spec.parent must not be the queue itself' : ''])
    - name: newMistakes
      expression: >-
        [variables.amountMistakes, variables.treeMistakes, variables.parentMistakes].map(lists,
          lists[0].filter(m, m != '' && (size(lists) == 1 || !(m in lists[1]))).join('; ')).filter(text, text != '')
  validations:
    - expression: size(variables.newMistakes) == 0
      messageExpression: variables.newMistakes.join('; ')
---
# It is asked once with each Queue as its parameter, which is how it sees the children.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-queue-deletes"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  failurePolicy: Ignore  # Or no Queue could be deleted while the API server has yet to list them.
  paramKind: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [DELETE], resources: [queues]}
  validations:
    - expression: "!(oldObject.metadata.name in ['default', 'root'])"
      message: the queues default and root cannot be deleted
      reason: Forbidden
    - expression: >-
        params.metadata.name == oldObject.metadata.name || params.?spec.?parent.orValue('') != oldObject.metadata.name
      messageExpression: >-
        'queue ' + string(params.metadata.name) + ' has it as its spec.parent; delete or move that one first'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "basalt-podgroups"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE], resources: [podgroups]}
  validations:
    - expression: >-
        ([object.?spec.orValue({})] + object.?spec.?subGroupPolicy.orValue([])).all(each,
          !each.?networkTopology.?highestTierAllowed.hasValue() ||
          each.?networkTopology.?highestTierName.orValue('') == '')
      message: a networkTopology takes highestTierAllowed or highestTierName, not both
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-holds"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec: {policyName: "basalt-holds", validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-commands"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec: {policyName: "basalt-commands", validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-users"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec: {policyName: "basalt-users", validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-queues"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  policyName: "basalt-queues"
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-queue-deletes"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  policyName: "basalt-queue-deletes"
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "basalt-podgroups"
  labels:
    app.kubernetes.io/name: basalt
    app.kubernetes.io/instance: "basalt"
    app.kubernetes.io/component: permissions
spec:
  policyName: "basalt-podgroups"
  validationActions: [Deny]
