{{- with .Values.conf.text }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "basalt.configMap" $ | quote }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "basalt.labels" $ | nindent 4 }}
data:
  {{ quote $.Values.conf.key }}: {{ toJson . }}
{{- end }}
