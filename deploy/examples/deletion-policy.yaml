# Success leaves only the Job and its status. Failure leaves the head running, to be looked into.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: deletion-policy
spec:
  deletionPolicy:
    onSuccess: DeleteCluster
    onFailure: DeleteWorkers
    headTasks: [head]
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
