#!/usr/bin/env bash
# Generates the Python code of the plugin protocol, and runs server.py with the given arguments.
#
# On Debian it needs protobuf-compiler, protobuf-compiler-grpc, python3-grpcio and python3-protobuf.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
generated=${XDG_CACHE_HOME:-$HOME/.cache}/basalt/example-plugin
mkdir -p "$generated"
protoc --proto_path="$here/../../../proto/basalt" --python_out="$generated" --grpc_out="$generated" \
  --plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" plugin.proto

# Debian's packages are for its own interpreter, which need not be the first in PATH.
PYTHONPATH=$generated exec "${PYTHON:-/usr/bin/python3}" -B "$here/server.py" "$@"
