# Edit the template and apply it again: the Job is asked to save, and its new pod gets the path. This one never
# answers, so it starts empty after 30 s, with a Warning. train.py shows how to answer.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: redeploy
spec:
  redeploy:
    savepointTimeoutSeconds: 30
    fallbackWithoutState: true
  tasks:
    - name: server
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: server
              image: busybox:1.36
              command: [sh, -c, 'echo restoring from ${BASALT_RESTORE_PATH:-nothing}; sleep 3600']
              resources: {requests: {cpu: 100m}}
