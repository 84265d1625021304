# A Flink job that keeps its state across edits, restarts and preemptions. Point the two directories at storage
# that all its pods share, and that outlives them.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: flink
  annotations:
    basalt.sh/checkpoint-grace: 2m
spec:
  redeploy:
    driver: flink
  plugins:
    svc: [--publish-not-ready-addresses]
  policies:
    - {events: [PodFailed, PodEvicted], action: RestartJob}
    - {event: TaskCompleted, action: CompleteJob}
  tasks:
    - name: jobmanager
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: flink
              image: flink:2.2.0
              args:
                - standalone-job
                - --jars=local:///opt/flink/examples/streaming/StateMachineExample.jar
                - --job-classname=org.apache.flink.streaming.examples.statemachine.StateMachineExample
              env: &configuration
                - {name: JOB_MANAGER_RPC_ADDRESS, value: flink-jobmanager-0.flink}
                - {name: ENABLE_BUILT_IN_PLUGINS, value: flink-s3-fs-presto-2.2.0.jar}
                - name: FLINK_PROPERTIES
                  value: |
                    execution.checkpointing.dir: s3://my-bucket/checkpoints
                    execution.checkpointing.savepoint-dir: s3://my-bucket/savepoints
                    execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION
                    execution.checkpointing.num-retained: 10
              resources: {requests: {cpu: 500m, memory: 2Gi}}
    - name: taskmanager
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: flink
              image: flink:2.2.0
              args: [taskmanager]
              env: *configuration
              resources: {requests: {cpu: 1, memory: 2Gi}}
