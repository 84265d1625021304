{{- if include "basalt.hasApiService" . }}
# The command line and the console reach the scheduler through the API server.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.api.basalt.sh
  labels:
    {{- include "basalt.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
spec:
  group: api.basalt.sh
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}, port: 9443}
  # Each replica makes a certificate of its own. No user's credential passes over this connection.
  insecureSkipTLSVerify: true
---
# Everybody may ask. The scheduler answers only what the caller's rights to pods, queues and nodes allow.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print .Release.Name "-api-caller" | quote }}
  labels:
    {{- include "basalt.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
rules:
  - apiGroups: [api.basalt.sh]
    resources: [explanations, forecasts, overviews, queuereports, schedulerversions, startestimates]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print .Release.Name "-api-caller" | quote }}
  labels:
    {{- include "basalt.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ print .Release.Name "-api-caller" | quote }}}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
{{- end }}
