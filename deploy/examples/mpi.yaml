# The master gets MPI_HOST, and an ssh key that the workers accept. The image needs Open MPI and sshd.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mpi
spec:
  plugins:
    mpi: []
  tasks:
    - name: master
      replicas: 1
      dependsOn: {name: [worker]}
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: master
              image: example.com/open-mpi
              command: [sh, -c, 'mpiexec --allow-run-as-root --host $MPI_HOST hostname']
              resources: {requests: {cpu: 100m}}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: example.com/open-mpi
              command: [sh, -c, 'mkdir -p /run/sshd; /usr/sbin/sshd -D']
              resources: {requests: {cpu: 100m}}
