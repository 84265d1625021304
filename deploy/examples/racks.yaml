# Four pods in one block, in two partitions that each stay within a rack. See docs/jobs/racks-and-gpus.md.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: racks}
spec:
  networkTopology: {mode: hard, highestTierAllowed: 2}
  tasks:
    - name: worker
      replicas: 4
      partitionPolicy:
        totalPartitions: 2
        partitionSize: 2
        networkTopology: {mode: hard, highestTierAllowed: 1}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox
              command: [sleep, infinity]
              resources: {limits: {nvidia.com/gpu: 8}}
