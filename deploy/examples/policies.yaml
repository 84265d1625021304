# A failure restarts the Job, but exit code 42 ends it. It is complete when the driver is.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: policies
spec:
  maxRetry: 5
  policies:
    - {exitCode: 42, action: TerminateJob}
    - {event: PodFailed, action: RestartJob}
    - {event: PodEvicted, action: RestartJob, timeout: 5m}  # Unless the replacement runs by then.
  tasks:
    - name: driver
      replicas: 1
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: driver
              image: busybox:1.36
              command: [sh, -c, 'sleep 30']
              resources: {requests: {cpu: 100m}}
    - name: executor
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: executor
              image: busybox:1.36
              command: [sh, -c, 'sleep 3600']
              resources: {requests: {cpu: 100m}}
