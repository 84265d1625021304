# An emptyDir, and a claim that is created if it is missing.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: volumes
spec:
  volumes:
    - mountPath: /scratch
    - mountPath: /results
      volumeClaimName: results
      volumeClaim:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.36
              command: [sh, -c, 'date > /scratch/now; cp /scratch/now /results']
              resources: {requests: {cpu: 100m}}
