#!/usr/bin/env bash
# Runs a command, and fails if a sanitizer reports anything in any process that it starts. Tests kill some of
# their processes on purpose, so exit codes alone would miss reports.
#
#   scripts/run-sanitized.sh COMMAND...
set -euo pipefail

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
common="log_path=$reports/report external_symbolizer_path=$(command -v llvm-symbolizer-19)"
export ASAN_OPTIONS="$common"
export UBSAN_OPTIONS="$common print_stacktrace=1"
TSAN_OPTIONS="$common suppressions=$(realpath "$(dirname "$0")/../test/tsan.supp")"
export TSAN_OPTIONS

status=0
"$@" || status=$?
for report in "$reports"/*; do
  [[ -s $report ]] || continue
  cat "$report"
  status=1
done
exit "$status"
