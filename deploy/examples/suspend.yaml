# Suspends the Job of hello.yaml. The action ResumeJob starts it again.
apiVersion: bus.volcano.sh/v1alpha1
kind: Command
metadata:
  name: suspend-hello
action: AbortJob
target: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: hello}
