# What `basalt run` needs with its default flags. docs/running.md says what each rule is for.
apiVersion: v1
kind: Namespace
metadata: {name: volcano-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: basalt, namespace: volcano-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: basalt}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update]}
  - {apiGroups: [""], resources: [nodes, namespaces, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch, update, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list, watch, create, update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues/status], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list, watch]}
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/status, jobs/finalizers, cronjobs/status, cronjobs/finalizers]
    verbs: [update]
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, cronjobs.batch.volcano.sh]
    verbs: [get]
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch, delete]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: basalt}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: basalt}
subjects: [{kind: ServiceAccount, name: basalt, namespace: volcano-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: basalt, namespace: volcano-system}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: basalt, namespace: volcano-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: basalt}
subjects: [{kind: ServiceAccount, name: basalt, namespace: volcano-system}]
