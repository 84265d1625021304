#!/usr/bin/env bash
# Installs the Debian packages that a task needs, and does nothing if they are all there.
#
#   scripts/install-packages.sh build|package|sandbox|browser|frameworks|sanitize|lint
set -euo pipefail

case ${1:-} in
  build)
    packages=(
      g++ make cmake ninja-build ccache mold pkgconf
      libabsl-dev libcli11-dev libspdlog-dev libssl-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev
      libprotobuf-dev protobuf-compiler libgrpc++-dev protobuf-compiler-grpc
      libcurl4-openssl-dev libboost-system-dev libre2-dev
      prometheus-cpp-dev civetweb libcivetweb-dev libjs-chart.js
      catch2 librapidcheck-dev
    )
    ;;
  package) packages=(dpkg-dev file) ;;
  sandbox) packages=(ca-certificates curl python3 python3-grpcio python3-protobuf) ;;
  browser) packages=(chromium chromium-driver) ;;
  frameworks) packages=(git iproute2 mount util-linux) ;;
  sanitize) packages=(clang-19 libclang-rt-19-dev llvm-19) ;;
  lint) packages=(clang-format-19 clang-tidy-19 clang-tools-19 eslint flake8 git mypy node-typescript python3 shellcheck) ;;
  *)
    echo "usage: $0 build|package|sandbox|browser|frameworks|sanitize|lint" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "Without apt-get nothing is installed. This needs the equivalents of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  state=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$state" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi

echo "Installing ${missing[*]}"
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}"
