# docs/start/install.md describes these.

image:
  repository: basalt
  tag: ""  # Empty for the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
schedulerNames: [volcano, basalt]
# The service account gets the rights of these controllers only. [] runs beside Volcano's.
controllers: [job, cron, flow, podgroup, queue, hypernode]
# Decide and log, with no right to write.
dryRun: false
# Admission policies that keep tenants from forging holds and closing queues. They need Kubernetes 1.30.
guards: true
# Let the command line and the console reach the scheduler through the API server.
apiService: true
# Install the definitions that are missing.
crds: true
# Add the rights of <release>-editor and <release>-viewer to Kubernetes' admin, edit and view roles.
aggregateRoles: false
logFormat: text
extraArgs: []

conf:
  # In the release's namespace. Without it, the built-in conf runs.
  configMap: volcano-scheduler-configmap
  key: volcano-scheduler.conf
  # If this is set, the release has a ConfigMap of its own instead. For a shared GPU cluster, use
  # --set-file conf.text=conf/gpu-cluster.conf
  text: ""

workloadRoute:
  enabled: true
  # A kubernetes.io/tls Secret. With one the port is 8443, and without one 8081.
  tlsSecret: ""

grpc:
  # Without one, gRPC is served on the pod's loopback address only.
  tlsSecret: ""

monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}

resources:
  requests: {cpu: 250m, memory: 256Mi}
priorityClassName: system-cluster-critical
runAsUser: 65532  # null leaves it to the cluster or the image.
podAnnotations: {}
env: []
nodeSelector: {}
tolerations: []
