#!/usr/bin/env bash
# Builds into build/KIND with Clang's sanitizers, and runs the tests there: all of them under
# "address" (which includes undefined behaviour), and the threaded ones under "thread".
#
# Usage: tools/test_sanitized.sh address|thread
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:?give address or thread}
jobs=${JOBS:-$(nproc)}
export BUNA_BUILD=$PWD/build/$kind BUNA_SANITIZED=1

tools/build_sanitized.sh "$kind"

# Reports go to files, so that one from a command that a test expects to fail is not lost.
reports=$BUNA_BUILD/reports
rm -rf "$reports"
mkdir "$reports"
export ASAN_OPTIONS="log_path='$reports/address':allocator_may_return_null=1"
export UBSAN_OPTIONS="log_path='$reports/undefined':print_stacktrace=1"
export TSAN_OPTIONS="log_path='$reports/thread'"

# The GPU emulator switches stacks behind the sanitizers' backs, and SSE4 is not built.
if [[ $kind == address ]]; then
  export GTEST_FILTER='-*emulated*:*Emulat*:Launches*:PersistentLstm*:SelectDevice*:*sse4*'
  selection=()
else
  export GTEST_FILTER='Thread*:Prefetcher*:StopRequest*:ProcessInOrder*:CInterface*:Table*:*/cpu3'
  selection=(-k thread)
fi

status=0
ctest --test-dir "$BUNA_BUILD" --parallel "$jobs" --output-on-failure --no-tests=error || status=1
/usr/bin/python3 -m pytest -q -rfEs -o cache_dir="$BUNA_BUILD/pytest-cache" --numprocesses="$jobs" \
  "${selection[@]}" tests/programs tests/faults || status=1
for report in "$reports"/*; do
  [[ -f $report ]] || continue
  cat "$report"
  status=1
done
exit $status
