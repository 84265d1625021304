{{- define "basalt.labels" -}}
app.kubernetes.io/name: basalt
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- /* The lines of `metadata` for an object in the release's namespace. They end inside `labels`. */}}
{{- define "basalt.metadata" -}}
name: {{ quote .Release.Name }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "basalt.labels" . | nindent 2 }}
{{- end }}

{{- define "basalt.configMap" -}}
{{ if .Values.conf.text }}{{ .Release.Name }}-conf{{ else }}{{ .Values.conf.configMap }}{{ end }}
{{- end }}

{{- /* There is one for a cluster, so a dry run leaves it to the release that schedules. One that nothing
serves would keep namespaces from being deleted. */}}
{{- define "basalt.hasApiService" -}}
{{ if and .Values.apiService (not .Values.dryRun) (gt (int .Values.replicas) 0) }}true{{ end }}
{{- end }}

{{- define "basalt.workloadPort" -}}
{{ if .Values.workloadRoute.tlsSecret }}8443{{ else }}8081{{ end }}
{{- end }}

{{- /* The ConfigMap of the present, and a ring of one for each day. */}}
{{- define "basalt.accountNames" -}}
[basalt-usage{{ range until 91 }},{{ if eq (mod . 6) 0 }}{{ "" | nindent 6 }}{{ else }} {{ end }}basalt-usage-{{ . }}{{ end }}]
{{- end }}
