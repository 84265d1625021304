#!/usr/bin/env bash
# Prints the path of each Kubernetes program named, one a line, installing what this machine lacks.
#
#   scripts/find-control-plane.sh etcd kube-apiserver kube-controller-manager kubectl
#
# It looks in KUBEBUILDER_ASSETS, PATH and its cache. It fills the cache from conda-forge if micromamba,
# mamba or conda is there, and otherwise from the official releases, which it checks against their checksums.
set -euo pipefail

readonly kubernetes_version=1.34.3
readonly etcd_version=3.6.5
readonly kubernetes_releases=${BASALT_KUBERNETES_MIRROR:-https://dl.k8s.io/release}
readonly etcd_releases=${BASALT_ETCD_MIRROR:-https://github.com/etcd-io/etcd/releases/download}
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/basalt/control-plane

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

locate() {
  local search=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$cache/bin api_server
  # A kubectl beside the API server is of its version; one in PATH may be years apart.
  if [[ $1 == kubectl ]] && api_server=$(locate kube-apiserver); then
    search=${api_server%/*}:$search
  fi
  PATH=$search type -P -- "$1"
}

install_from_conda_forge() {
  local tool
  tool=$(type -P micromamba || type -P mamba || type -P conda) || return 1
  echo "Installing the Kubernetes control plane into $cache with ${tool##*/}"
  rm -rf -- "$cache"
  "$tool" create --yes --quiet --prefix "$cache" --override-channels -c conda-forge \
    "kubernetes-server=${kubernetes_version%.*}" "kubernetes-client=${kubernetes_version%.*}" etcd
}

download() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 -- "$1" ||
    die "cannot download $1; put the program in PATH or KUBEBUILDER_ASSETS instead"
}

# download_checked URL SHA256 FILE
download_checked() {
  echo "Downloading $1"
  download "$1" >"$3"
  local actual
  actual=$(sha256sum <"$3")
  [[ ${actual%% *} == "$2" ]] || die "$1 has the checksum ${actual%% *}, but its release says ${2:-nothing}"
}

install_from_release() {
  local program=$1 platform url checksum
  case $(uname -m) in
    x86_64) platform=amd64 ;;
    aarch64) platform=arm64 ;;
    *) die "no download of $program is known for $(uname -m)" ;;
  esac
  if [[ $program == etcd ]]; then
    local name=etcd-v$etcd_version-linux-$platform
    url=$etcd_releases/v$etcd_version
    checksum=$(download "$url/SHA256SUMS" | awk -v file="$name.tar.gz" '$2 == file { print $1 }')
    download_checked "$url/$name.tar.gz" "$checksum" "$staging/archive"
    tar --extract --gzip --no-same-owner --file "$staging/archive" --directory "$staging" \
      --strip-components=1 "$name/etcd"
  else
    url=$kubernetes_releases/v$kubernetes_version/bin/linux/$platform/$program
    checksum=$(download "$url.sha256")
    download_checked "$url" "${checksum%% *}" "$staging/$program"
  fi
  chmod +x "$staging/$program"
  mkdir -p "$cache/bin"
  mv "$staging/$program" "$cache/bin/"
}

# Tests that start together must neither install twice nor run a half-installed program.
mkdir -p "${cache%/*}"
exec 9>"$cache.lock"
flock 9

for program; do
  case $program in
    etcd | kubectl | kube-apiserver | kube-controller-manager | kube-scheduler) ;;
    *) die "$program is not a part of the control plane" ;;
  esac
  if ! locate "$program" >/dev/null && ! install_from_conda_forge >&2; then
    staging=${staging:-$(mktemp -d "$cache.XXXXXX")}
    trap 'rm -rf -- "$staging"' EXIT
    install_from_release "$program" >&2
  fi
done
for program; do
  locate "$program" || die "$program is missing from $cache/bin after the installation"
done
