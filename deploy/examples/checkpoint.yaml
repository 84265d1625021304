# Before an eviction the Job is asked to save, and has up to 2 minutes. The pods that replace the evicted ones
# get the newest reported path. Use it with conf/gpu-cluster.conf.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: checkpoint
  annotations:
    basalt.sh/checkpoint-grace: 2m
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.36
              command: [sh, -c, 'echo restoring from ${BASALT_RESTORE_PATH:-nothing}; sleep 3600']
              resources: {requests: {cpu: 100m}}
