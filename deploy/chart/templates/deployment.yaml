{{- $route := .Values.workloadRoute }}
{{- $secrets := dict }}
{{- if and $route.enabled $route.tlsSecret }}{{ $_ := set $secrets "workload" $route.tlsSecret }}{{ end }}
{{- with .Values.grpc.tlsSecret }}{{ $_ := set $secrets "grpc" . }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "basalt.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "basalt.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        {{- with .Values.runAsUser }}
        runAsUser: {{ int64 . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "basalt.labels" . | nindent 14 }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: basalt
          {{- $tag := .Values.image.tag | default .Chart.AppVersion }}
          {{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end }}
          image: {{ printf "%s:%v" .Values.image.repository $tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --scheduler-name={{ join "," .Values.schedulerNames }}
            - {{ printf "--scheduler-configmap=%s/%s:%s" .Release.Namespace (include "basalt.configMap" .) .Values.conf.key | quote }}
            - --controllers={{ join "," .Values.controllers | default "none" }}
            - --leader-elect-resource-namespace={{ .Release.Namespace }}
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- if $route.enabled }}
            - --workload-address=:{{ include "basalt.workloadPort" . }}
            - --workload-url={{ ternary "https" "http" (hasKey $secrets "workload") }}://{{ .Release.Name }}.{{ .Release.Namespace }}.svc:{{ include "basalt.workloadPort" . }}
            - {{ printf "--sidecar-image=%s:%v" .Values.image.repository $tag | quote }}
            {{- end }}
            {{- if include "basalt.hasApiService" . }}
            - --api-service-address=:9443
            {{- end }}
            {{- if $secrets.grpc }}
            - --grpc-address=:9090
            {{- end }}
            {{- range $name, $_ := $secrets }}
            - --{{ $name }}-tls-cert=/etc/basalt/{{ $name }}/tls.crt
            - --{{ $name }}-tls-key=/etc/basalt/{{ $name }}/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if $route.enabled }}
            - {name: workloads, containerPort: {{ include "basalt.workloadPort" . }}}
            {{- end }}
            {{- if include "basalt.hasApiService" . }}
            - {name: api, containerPort: 9443}
            {{- end }}
            {{- if $secrets.grpc }}
            - {name: grpc, containerPort: 9090}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if $secrets }}
          volumeMounts:
            {{- range $name, $_ := $secrets }}
            - {name: {{ $name }}-tls, mountPath: /etc/basalt/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        - {name: {{ $name }}-tls, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "basalt.labels" . | nindent 6 }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# GKE admits pods of this class outside kube-system only under a quota. It counts Volcano's too.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "basalt.metadata" . | nindent 2 }}
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
