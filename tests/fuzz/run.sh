#!/usr/bin/env bash
# Fuzzes the parsers, as `make fuzz` does after building: tests/fuzz/run.sh [SECONDS [TARGET...]]
#
# Runs each target, by default all of them for ten minutes each, and JOBS of them at a time. Corpora
# and logs stay in build/fuzz/runs, and the next run goes on from them. A target stops at a finding,
# which it saves there too; once that is fixed, keep it in tests/fuzz/findings/TARGET.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
targets=("${@:2}")
fuzzer=${BUNA_FUZZER:-build/fuzz/tests/fuzzer}
runs=build/fuzz/runs

/usr/bin/python3 tests/fuzz/seeds.py "${BUNA_BUILD:-build}/bin" $runs
((${#targets[@]} > 0)) || mapfile -t targets < <(basename -s .dict $runs/*.dict)

# Each input is written to a file, so that should be in memory.
TMPDIR=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR OMP_NUM_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
  local log=$runs/$1.log finding=none TIMEFORMAT='cpu: %U %S'
  local inputs=("$runs/$1")
  [[ ! -d tests/fuzz/findings/$1 ]] || inputs+=("tests/fuzz/findings/$1")
  { time BUNA_FUZZ_TARGET=$1 "$fuzzer" -max_total_time="$seconds" -timeout=20 -max_len=12000 \
    -dict="$runs/$1.dict" -artifact_prefix="$runs/$1-" -close_fd_mask=2 -print_final_stats=1 \
    -entropic_scale_per_exec_time=1 -use_value_profile=1 "${inputs[@]}"; } &>"$log" ||
    finding="one, in $log"
  awk -v target="$1" -v finding="$finding" '
    $3 == "cov:" { edges = $4 }
    $1 == "stat::number_of_executed_units:" { runs = $2 }
    $1 == "cpu:" { cpu = $2 + $3 }
    END { printf "%-12s %9d runs %5d CPU seconds %6d edges  findings: %s\n",
                 target, runs, cpu, edges, finding }' "$log"
  [[ $finding == none ]]
}

export -f fuzz
export seconds fuzzer runs
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${targets[@]}" | xargs -P "${JOBS:-1}" -n 1 bash -c 'fuzz "$1"' fuzz
