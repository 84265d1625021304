#!/usr/bin/env bash
# Tests scripts/find-control-plane.sh on a pretend machine, with a folder for the release servers.
set -euo pipefail

script=$(realpath "$(dirname "$0")/../../../scripts/find-control-plane.sh")
readonly script
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd "$work"
readonly cache=$work/cache/basalt/control-plane/bin

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

expect() { [[ $2 == "$3" ]] || fail "$1: got '$2', expected '$3'"; }

make_program() {
  mkdir -p "$(dirname "$1")"
  printf '#!/bin/sh\necho %s\n' "${1##*/}" >"$1"
  chmod +x "$1"
}

# A PATH with the tools that the script needs, and with neither conda nor Kubernetes.
new_machine() {
  rm -rf path cache assets
  mkdir path
  for tool in awk bash chmod curl flock gzip mkdir mktemp mv rm sha256sum tar uname; do
    ln -s "$(type -P "$tool")" path/
  done
}

find_programs() {
  env -i PATH="$work/path" XDG_CACHE_HOME="$work/cache" KUBEBUILDER_ASSETS="$work/assets" \
    BASALT_KUBERNETES_MIRROR="file://$work/kubernetes" BASALT_ETCD_MIRROR="file://$work/etcd" \
    "$script" "$@" 2>errors
}

publish_releases() {
  local kubernetes etcd platform program
  kubernetes=$(sed -n 's/^readonly kubernetes_version=/v/p' "$script")
  etcd=$(sed -n 's/^readonly etcd_version=/v/p' "$script")
  mkdir -p "etcd/$etcd"
  for platform in amd64 arm64; do
    program=kubernetes/$kubernetes/bin/linux/$platform/kube-apiserver
    make_program "$program"
    sha256sum "$program" | head -c 64 >"$program.sha256"
    make_program "etcd-$etcd-linux-$platform/etcd"
    tar -czf "etcd/$etcd/etcd-$etcd-linux-$platform.tar.gz" "etcd-$etcd-linux-$platform"
  done
  (cd "etcd/$etcd" && sha256sum -- *.tar.gz >SHA256SUMS)
}

publish_releases

new_machine
make_program path/etcd
expect "PATH is searched" "$(find_programs etcd)" "$work/path/etcd"
make_program assets/etcd
expect "KUBEBUILDER_ASSETS comes before PATH" "$(find_programs etcd)" "$work/assets/etcd"
make_program path/kubectl
make_program "$cache/kubectl"
make_program "$cache/kube-apiserver"
expect "the API server's own kubectl is preferred" "$(find_programs kubectl)" "$cache/kubectl"

new_machine
cat >path/mamba <<EOF
#!/bin/sh
echo "\$*" >"$work/mamba-arguments"
mkdir -p "$cache" && : >"$cache/etcd" && chmod +x "$cache/etcd"
EOF
chmod +x path/mamba
expect "conda-forge fills the cache" "$(find_programs etcd)" "$cache/etcd"
grep -q -- '-c conda-forge kubernetes-server=' mamba-arguments || fail "mamba was not asked for the servers"

new_machine
expect "releases are downloaded" "$(find_programs etcd kube-apiserver)" "$cache/etcd"$'\n'"$cache/kube-apiserver"
expect "downloads can be run" "$("$cache/etcd") $("$cache/kube-apiserver")" "etcd kube-apiserver"
find_programs etcd kube-apiserver >/dev/null
expect "nothing is downloaded twice" "$(cat errors)" ""

if find_programs kubectl; then fail "a program that no release has was found"; fi
grep -q 'cannot download .*/kubectl.sha256' errors || fail "a failed download is not named: $(cat errors)"

for file in kubernetes/*/bin/linux/*/kube-apiserver etcd/*/*.tar.gz; do echo damage >>"$file"; done
for program in etcd kube-apiserver; do
  new_machine
  if find_programs "$program"; then fail "a damaged $program was accepted"; fi
  grep -q 'has the checksum' errors || fail "a wrong checksum is not named: $(cat errors)"
  expect "a damaged $program leaves nothing" "$(ls cache/basalt)" "control-plane.lock"
done
