# Three pods that start together or not at all. The Job is deleted an hour after it has finished.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: hello
spec:
  ttlSecondsAfterFinished: 3600
  plugins:
    env: []
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.36
              command: [sh, -c, 'echo hello from $VC_TASK_INDEX']
              resources: {requests: {cpu: 100m}}
