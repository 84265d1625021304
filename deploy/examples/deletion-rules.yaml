# After a failure the workers go at once, the head after an hour, and the Job after a day.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: deletion-rules
spec:
  deletionPolicy:
    rules:
      - {when: Success, policy: DeleteSelf}
      - {when: Failure, policy: DeleteWorkers}
      - {when: Failure, policy: DeleteCluster, ttlSeconds: 3600}
      - {when: Failure, policy: DeleteSelf, ttlSeconds: 86400}
  policies:
    - {event: PodFailed, action: TerminateJob}
  tasks:
    - name: head
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: busybox:1.36
              command: [sh, -c, 'sleep 3600']
              resources: {requests: {cpu: 100m}}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.36
              command: [sh, -c, 'sleep 30; exit 1']
              resources: {requests: {cpu: 100m}}
