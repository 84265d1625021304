# An elastic Job: it needs 3 of its 8 pods. Only workers can be preempted, and none in its first 10 minutes.
# Use it with conf/cooldown.conf.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: cooldown
spec:
  minAvailable: 3
  tasks:
    - name: worker
      replicas: 6
      template:
        metadata:
          annotations:
            volcano.sh/preemptable: "true"
            volcano.sh/cooldown-time: 600s
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.36
              command: [sh, -c, 'sleep 3600']
              resources: {requests: {cpu: 100m}}
    - name: ps
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ps
              image: busybox:1.36
              command: [sh, -c, 'sleep 3600']
              resources: {requests: {cpu: 100m}}
