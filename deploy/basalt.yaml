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
  # The gang size and annotations of pods that name no group.
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  # Checking the callers of the workload route, and of gRPC over TLS.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # Binds, evictions, requests to save, volumes and statuses.
  - {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [update, patch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues/status], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [create]}
  # The podgroup and job controllers.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, delete]}
  # The queue controller.
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [update]}
  # The queue and job controllers.
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch, delete]}
  # The job and cron controllers.
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, patch, delete]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, cronjobs.batch.volcano.sh]
    verbs: [get]
  # The job controller, with the volumes and plugins of Jobs.
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status, jobs/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  # The cron controller.
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs/status, cronjobs/finalizers], verbs: [update]}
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
  # The election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [volcano], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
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
            - --controllers=job,cron,flow,podgroup,queue
            - --leader-elect-resource-namespace=volcano-system
            - --log-format=text
            - --workload-address=:8081
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: workloads, containerPort: 8081}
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
        ['basalt.sh/hold', 'basalt.sh/kept-room', 'basalt.sh/evicted-at'].all(key,
          !(key in object.metadata.annotations) ||
          (oldObject != null && has(oldObject.metadata.annotations) && key in oldObject.metadata.annotations &&
           oldObject.metadata.annotations[key] == object.metadata.annotations[key])) ||
        authorizer.group('').resource('pods').subresource('binding').check('create').allowed()
      message: only a scheduler may set basalt.sh/hold, basalt.sh/kept-room or basalt.sh/evicted-at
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
