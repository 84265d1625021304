#!/usr/bin/env bash
# Runs libFuzzer on each target, $JOBS at a time. Corpora, logs and failing inputs are kept in BUILD/fuzz.
#
#   scripts/fuzz.sh BUILD [SECONDS [TARGET...]]
set -euo pipefail

fuzzer=$(realpath -e "$1/basalt-fuzz")
mkdir -p "$1/fuzz"
cd "$1/fuzz"
seconds=${2:-600}
targets=("${@:3}")
((${#targets[@]} > 0)) || mapfile -t targets < <("$fuzzer")
ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-19)
export ASAN_SYMBOLIZER_PATH

fuzz() {
  if "$fuzzer" "--target=$1" "--seed-into=$1" "$1" -max_total_time="$seconds" -max_len=4096 -timeout=25 \
    -artifact_prefix="$1-" >"$1.log" 2>&1; then
    echo "$1: $(tail -n 1 "$1.log")"
  else
    echo "$1: FAILED; see $PWD/$1.log"
    return 1
  fi
}
export -f fuzz
export fuzzer seconds
# shellcheck disable=SC2016
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "${JOBS:-1}" bash -c 'fuzz "$0"'
