# Preempts by priority, but never a pod within its `volcano.sh/cooldown-time`.
#
# These are the settings of Volcano's guide to the cdp plugin. `make demo` and the end-to-end tests run on them.
apiVersion: v1
kind: Namespace
metadata: {name: volcano-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: volcano-system, name: volcano-scheduler-configmap}
data:
  volcano-scheduler.conf: |
    actions: "enqueue, allocate, preempt, backfill"
    tiers:
      - plugins:  # Who goes first, and who may be evicted.
          - name: priority
          - name: gang
          - name: conformance
          - name: cdp
      - plugins:  # Fair shares, and where pods go.
          - name: drf
          - name: predicates
          - name: task-topology
            arguments: {task-topology.weight: 10}
          - name: proportion
          - name: nodeorder
          - name: binpack
