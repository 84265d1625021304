# The clients are created once the server is ready. Two that succeed complete the Job.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: depends-on
spec:
  minSuccess: 2
  plugins:
    svc: []
  tasks:
    - name: server
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: server
              image: busybox:1.36
              command: [sh, -c, 'httpd -f -p 8080 -h /etc']
              resources: {requests: {cpu: 100m}}
    - name: client
      replicas: 3
      dependsOn: {name: [server]}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: client
              image: busybox:1.36
              command: [sh, -c, 'until wget -O- $VC_SERVER_HOSTS:8080/hostname; do sleep 1; done']
              resources: {requests: {cpu: 100m}}
