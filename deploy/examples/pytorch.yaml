# Each pod gets MASTER_ADDR, MASTER_PORT, WORLD_SIZE and RANK.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pytorch
spec:
  plugins:
    pytorch: [--wait-master-enabled]
  tasks:
    - name: master
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: master
              image: pytorch/pytorch
              command: [sh, -c, 'python -c "import torch.distributed as d; d.init_process_group(\"gloo\"); print(d.get_rank())"']
              resources: {requests: {cpu: 100m}}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: pytorch/pytorch
              command: [sh, -c, 'python -c "import torch.distributed as d; d.init_process_group(\"gloo\"); print(d.get_rank())"']
              resources: {requests: {cpu: 100m}}
