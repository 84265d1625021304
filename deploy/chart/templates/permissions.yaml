{{- $writes := not .Values.dryRun }}
{{- $controllers := ternary .Values.controllers list $writes }}
{{- $configMap := include "basalt.configMap" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
    app.kubernetes.io/component: permissions
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote .Release.Name }}
  labels:
    {{- include "basalt.labels" . | nindent 4 }}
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
  {{- if include "basalt.hasApiService" . }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [list, watch]}
  {{- end }}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- if $writes }}
  # Binds, evictions, requests to save, volumes, devices and statuses.
  - {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [update, patch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues/status], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [create, update]}
  {{- end }}
  {{- if or (has "podgroup" $controllers) (has "job" $controllers) }}
  # The podgroup and job controllers.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, delete]}
  {{- end }}
  {{- if or (has "queue" $controllers) (has "job" $controllers) }}
  # The queue and job controllers.
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch, delete]}
  {{- end }}
  {{- if or (has "job" $controllers) (has "cron" $controllers) }}
  # The job and cron controllers.
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, patch, delete]}
  # Each names both kinds as owners: a CronJob owns its Jobs' common claims, and a Job its trial pods.
  - {apiGroups: [batch.volcano.sh], resources: [jobs/finalizers, cronjobs/finalizers], verbs: [update]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, cronjobs.batch.volcano.sh]
    verbs: [get]
  {{- end }}
  {{- if has "job" $controllers }}
  # The job controller, with the volumes and plugins of Jobs.
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  {{- end }}
  {{- if has "hypernode" $controllers }}
  # The hypernode controller.
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes/status], verbs: [update]}
  {{- end }}
  {{- if has "cron" $controllers }}
  # The cron controller.
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [cronjobs/status], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}  # As dry runs, which check templates.
  {{- end }}
  {{- if has "flow" $controllers }}
  # The flow controller.
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [get, list, watch]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows/status, jobflows/finalizers, jobtemplates/status], verbs: [update]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobs.batch.volcano.sh, jobflows.flow.volcano.sh, jobtemplates.flow.volcano.sh]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote .Release.Name }}
  labels:
    {{- include "basalt.labels" . | nindent 4 }}
    app.kubernetes.io/component: permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote .Release.Name }}}
subjects: [{kind: ServiceAccount, name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
    app.kubernetes.io/component: permissions
rules:
  # The conf, and its last good copy.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $configMap }}, {{ print $configMap "-last-good" | quote }}]
    verbs: [get, list, watch]
  {{- if $writes }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ print $configMap "-last-good" | quote }}]
    verbs: [update]
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  # The accounts.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ include "basalt.accountNames" . }}
    verbs: [get, update]
  # The election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [volcano], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
    app.kubernetes.io/component: permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote .Release.Name }}}
subjects: [{kind: ServiceAccount, name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}]
