# Four Jobs in a diamond: prepare, then train and baseline side by side, then compare.
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: prepare
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.36
              command: [sh, -c, 'echo preparing']
              resources: {requests: {cpu: 100m}}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: train
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.36
              command: [sh, -c, 'echo training for ${EPOCHS:-1} epochs']
              resources: {requests: {cpu: 100m}}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: baseline
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.36
              command: [sh, -c, 'echo scoring the baseline']
              resources: {requests: {cpu: 100m}}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: compare
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.36
              command: [sh, -c, 'echo comparing']
              resources: {requests: {cpu: 100m}}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobFlow
metadata:
  name: experiment
spec:
  flows:
    - name: prepare
    - name: train
      dependsOn: {targets: [prepare]}
      patch:
        jobSpec:
          tasks:
            - name: main
              replicas: 2
              template:
                spec:
                  containers:
                    - name: main
                      env: [{name: EPOCHS, value: "10"}]
    - name: baseline
      dependsOn: {targets: [prepare]}
    - name: compare
      dependsOn: {targets: [train, baseline]}
