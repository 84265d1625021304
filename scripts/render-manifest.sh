#!/usr/bin/env bash
# Prints deploy/basalt.yaml: the chart with its default values, and its namespace.
set -euo pipefail
cd "$(dirname "$0")/.."

helm=$(scripts/find-control-plane.sh helm)
objects=$("$helm" template basalt deploy/chart --namespace volcano-system --set crds=false)

cat <<'END'
# Made from deploy/chart by `make manifest`; edit that. Apply deploy/crds with it.
#
# To remove Basalt but not the namespace, which Volcano may share:
#   kubectl delete -f deploy/basalt.yaml -l app.kubernetes.io/name=basalt
apiVersion: v1
kind: Namespace
metadata:
  name: volcano-system
END
grep -v -e '^# Source: ' -e '^$' <<<"$objects"
