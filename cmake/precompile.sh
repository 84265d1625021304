#!/bin/sh
# Runs ccache for a target that precompiles headers: precompile.sh OUTPUT COMMAND...
#
# ccache would take an old OUTPUT for an input, and then miss for good or give a stale result. Comments count too,
# since GCC knows a `#pragma once` header by its whole content.
set -eu
output=$1
shift
case " $* " in
  *" c++-header "*) rm -f "$output" ;;
esac
CCACHE_COMMENTS=1 exec "$@"
