#!/usr/bin/env bash
# Prints the path of each program named, one a line, installing what this machine lacks.
#
#   scripts/find-control-plane.sh etcd kube-apiserver kube-controller-manager kubectl
#   scripts/find-control-plane.sh helm promtool
#
# It looks in KUBEBUILDER_ASSETS, PATH and its cache. It fills the cache from conda-forge if micromamba,
# mamba or conda is there, and otherwise from the official releases, which it checks against their checksums.
# promtool comes from Debian.
set -euo pipefail

readonly kubernetes_version=1.34.3
readonly etcd_version=3.6.5
readonly helm_version=4.2.0
readonly kubernetes_releases=${BASALT_KUBERNETES_MIRROR:-https://dl.k8s.io/release}
readonly etcd_releases=${BASALT_ETCD_MIRROR:-https://github.com/etcd-io/etcd/releases/download}
readonly helm_releases=${BASALT_HELM_MIRROR:-https://get.helm.sh}
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/basalt/control-plane

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

locate() {
  local search=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$cache/bin:$cache-$1/bin api_server
  # A kubectl beside the API server is of its version; one in PATH may be years apart.
  if [[ $1 == kubectl ]] && api_server=$(locate kube-apiserver); then
    search=${api_server%/*}:$search
  fi
  PATH=$search type -P -- "$1"
}

install_from_conda_forge() {
  local tool prefix=$cache-$1 packages
  tool=$(type -P micromamba || type -P mamba || type -P conda) || return 1
  case $1 in
    helm) packages=("kubernetes-helm=${helm_version%.*}") ;;
    promtool) return 1 ;; # Its prometheus lacks this.
    *)
      prefix=$cache
      packages=("kubernetes-server=${kubernetes_version%.*}" "kubernetes-client=${kubernetes_version%.*}" etcd)
      ;;
  esac
  echo "Installing ${packages[*]} into $prefix with ${tool##*/}"
  rm -rf -- "$prefix"
  "$tool" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "${packages[@]}"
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

# unpack_checked FOLDER_URL ARCHIVE CHECKSUM_LIST MEMBER
unpack_checked() {
  local checksum
  checksum=$(download "$1/$3" | awk -v file="$2" '$2 == file { print $1 }')
  download_checked "$1/$2" "$checksum" "$staging/archive"
  tar --extract --gzip --no-same-owner --file "$staging/archive" --directory "$staging" --strip-components=1 "$4"
}

# The package is only unpacked, because installing it would start a Prometheus server.
unpack_promtool() {
  command -v apt-get >/dev/null || die "put promtool in PATH"
  echo "Unpacking promtool from Debian's prometheus"
  # Package lists of its own need no root, and are never out of date.
  local apt=(apt-get --quiet -o "Dir::State::Lists=$staging/lists" -o "Dir::Cache=$staging" -o APT::Sandbox::User=root)
  mkdir -p "$staging/lists/partial"
  (cd "$staging" && "${apt[@]}" update && "${apt[@]}" download prometheus) || die "cannot get Debian's prometheus"
  dpkg-deb --fsys-tarfile "$staging"/prometheus_*.deb |
    tar --extract --no-same-owner --directory "$staging" --strip-components=3 ./usr/bin/promtool
}

install_from_release() {
  local program=$1 platform name url checksum
  case $(uname -m) in
    x86_64) platform=amd64 ;;
    aarch64) platform=arm64 ;;
    *) die "no download of $program is known for $(uname -m)" ;;
  esac
  case $program in
    etcd)
      name=etcd-v$etcd_version-linux-$platform
      unpack_checked "$etcd_releases/v$etcd_version" "$name.tar.gz" SHA256SUMS "$name/etcd"
      ;;
    helm)
      name=helm-v$helm_version-linux-$platform.tar.gz
      unpack_checked "$helm_releases" "$name" "$name.sha256sum" "linux-$platform/helm"
      ;;
    promtool) unpack_promtool ;;
    *)
      url=$kubernetes_releases/v$kubernetes_version/bin/linux/$platform/$program
      checksum=$(download "$url.sha256")
      download_checked "$url" "${checksum%% *}" "$staging/$program"
      ;;
  esac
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
    etcd | kubectl | kube-apiserver | kube-controller-manager | kube-scheduler | helm | promtool) ;;
    *) die "$program is not a part of the control plane" ;;
  esac
  if ! locate "$program" >/dev/null && ! install_from_conda_forge "$program" >&2; then
    staging=${staging:-$(mktemp -d "$cache.XXXXXX")}
    trap 'rm -rf -- "$staging"' EXIT
    install_from_release "$program" >&2
  fi
done
for program; do
  locate "$program" || die "$program is missing after the installation"
done
