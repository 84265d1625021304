# How many seats each product has, and the scheduler's right to read that.
apiVersion: v1
kind: ConfigMap
metadata: {name: licences, namespace: volcano-system}
data:
  matlab: "2"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: basalt-licences, namespace: volcano-system}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [licences], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: basalt-licences, namespace: volcano-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: basalt-licences}
subjects:
  - {kind: ServiceAccount, name: basalt, namespace: volcano-system}
