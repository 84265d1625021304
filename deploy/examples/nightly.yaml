# A Job each night at 02:30 in Oslo, unless the last still runs. A tick may start up to an hour late.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: 30 2 * * *
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      tasks:
        - name: report
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: report
                  image: busybox:1.36
                  command: [sh, -c, 'date']
                  resources: {requests: {cpu: 100m}}
