# Each pod gets TF_CONFIG.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: tensorflow
spec:
  plugins:
    tensorflow: [--port=2222]
  tasks:
    - name: chief
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: chief
              image: tensorflow/tensorflow
              command: [sh, -c, 'echo $TF_CONFIG']
              resources: {requests: {cpu: 100m}}
    - name: ps
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ps
              image: tensorflow/tensorflow
              command: [sh, -c, 'echo $TF_CONFIG']
              resources: {requests: {cpu: 100m}}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: tensorflow/tensorflow
              command: [sh, -c, 'echo $TF_CONFIG']
              resources: {requests: {cpu: 100m}}
