# Runs train.py against the workload route. docs/jobs/checkpoints.md has the steps.
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  podFailurePolicy:
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template:
    metadata:
      annotations: {basalt.sh/checkpoint-grace: 2m}
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: train
          image: python:3.12-slim
          command: [python, /app/train.py]
          env:
            - {name: BASALT_URL, value: "https://basalt.volcano-system.svc:8443"}
            - {name: BASALT_CA_FILE, value: /app/ca.crt}
          resources:
            requests: {cpu: "1"}
          volumeMounts:
            - {name: app, mountPath: /app}
            - {name: state, mountPath: /state}
            - {name: token, mountPath: /var/run/basalt}
      volumes:
        - {name: app, configMap: {name: train}}
        # Use storage that outlives the pod, such as nfs, for the next pod to carry on.
        - {name: state, emptyDir: {}}
        - name: token
          projected:
            sources: [{serviceAccountToken: {audience: basalt.sh, path: token}}]
