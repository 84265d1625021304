apiVersion: v1
kind: Service
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "basalt.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if .Values.workloadRoute.enabled }}
    - {name: workloads, port: {{ include "basalt.workloadPort" . }}, targetPort: workloads}
    {{- end }}
    {{- if include "basalt.hasApiService" . }}
    - {name: api, port: 9443, targetPort: api}
    {{- end }}
    {{- if .Values.grpc.tlsSecret }}
    - {name: grpc, port: 9090, targetPort: grpc}
    {{- end }}
