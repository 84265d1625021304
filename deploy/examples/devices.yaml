# A gang of two pods with two GPUs each, through DRA. To try it: make sandbox ARGS='--gpus 4 --dra whole'
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          count: 2
          selectors:
          - cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: devices}
spec:
  tasks:
  - name: worker
    replicas: 2
    template:
      spec:
        restartPolicy: Never
        resourceClaims: [{name: gpus, resourceClaimTemplateName: two-gpus}]
        containers:
        - name: main
          image: busybox
          command: [sleep, "3600"]
          resources: {claims: [{name: gpus}]}
