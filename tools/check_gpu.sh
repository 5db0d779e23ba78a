#!/usr/bin/env bash
# Runs the test programs on this machine's GPU, then their GPU tests under compute-sanitizer.
set -euo pipefail
shopt -s nullglob

usage() {
  cat <<EOF
Usage: $0 [FOLDER]

FOLDER, or FOLDER/bin, holds the *_test programs of a CUDA build (default: build/tests).
Example: CUDA_VISIBLE_DEVICES=1 $0
EOF
}

die() {
  echo "$0: $*" >&2
  exit 1
}

case "$#:${1-}" in
  1:-h | 1:--help) usage && exit 0 ;;
  0: | 1:*) ;;
  *) usage >&2 && exit 1 ;;
esac

folder=${1:-$(dirname "$0")/../build/tests}
programs=("$folder"/*_test "$folder"/bin/*_test)
((${#programs[@]} > 0)) || die "$folder holds no *_test programs; build them first"

export BUNA_REQUIRE_GPU=1
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
gpu_tests='--gtest_filter=*/cuda'
gpu_programs=()
results=()
status=0

# check LABEL COMMAND...: goes on after a failure, so that one run tells everything.
check() {
  echo "== $1"
  if "${@:2}" --gtest_brief=1; then
    results+=("passed  $1")
  else
    results+=("FAILED  $1")
    status=1
  fi
}

for program in "${programs[@]}"; do
  check "${program##*/}" "$program"
  if [[ $("$program" "$gpu_tests" --gtest_list_tests) == */cuda* ]]; then
    gpu_programs+=("$program")
  fi
done
((${#gpu_programs[@]} > 0)) || die "no program in $folder has GPU tests"

if command -v compute-sanitizer >/dev/null; then
  for tool in memcheck racecheck; do
    for program in "${gpu_programs[@]}"; do
      # One test runs out of memory on purpose, and the back end checks its own calls.
      check "${program##*/} under $tool" compute-sanitizer --tool "$tool" --error-exitcode 1 \
        --report-api-errors no "$program" "$gpu_tests"
    done
  done
else
  results+=("FAILED  compute-sanitizer is not installed; it comes with the CUDA Toolkit")
  status=1
fi

printf '%s\n' "" "${results[@]}"
exit "$status"
