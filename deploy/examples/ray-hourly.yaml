# What KubeRay calls a RayCronJob: each hour a Ray cluster starts, runs the entrypoint and goes. After a failure
# its head stays, with the dashboard and the logs.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: ray-hourly
spec:
  schedule: "@hourly"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      plugins:
        ray: ['--entrypoint=python -c "import ray; ray.init(); print(ray.cluster_resources())"']
      deletionPolicy:
        onSuccess: DeleteCluster
        onFailure: DeleteWorkers
      tasks:
        - name: head
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: head
                  image: rayproject/ray:2.52.0
                  resources: {requests: {cpu: 1}}
        - name: worker
          replicas: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: worker
                  image: rayproject/ray:2.52.0
                  resources: {requests: {cpu: 1}}
