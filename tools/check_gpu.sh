#!/usr/bin/env bash
# Everything that needs a GPU: first the checks, side by side, then the benchmarks, one at a time.
# shellcheck disable=SC2317 # the checks are called through `check`
set -euo pipefail
shopt -s nullglob

usage() {
  cat <<EOF
Checks and times the GPU back end, and prints a summary. The logs are kept.

Usage:   $0 [options]
Example: CUDA_VISIBLE_DEVICES=1 $0 --peers=../shared/bench --kaldi=KALDI/bin

  --build=DIR     a CUDA build: the programs and tests in DIR/bin or DIR/tests (default: build)
  --peers=DIR     the folder of torch_peer.py and versus.py, to time those too
  --kaldi=DIR     Kaldi's programs, built with CUDA, for versus.py
  --text=FILE     train on this text, of about 100,000 words, instead of a made-up one
  --logs=DIR      where logs and models go (default: a new temporary folder)
  --jobs=N        checks at once (default: 8); 1 for a card that one process takes at a time
  --seconds=N     what is unfinished by then fails (default: 590)
  --use-gpu=no    rehearse on the CPU
EOF
}

die() {
  echo "$0: $*" >&2
  exit 1
}

build=$(dirname "$0")/../build peers='' kaldi='' text='' logs='' jobs=8 seconds=590 use_gpu=yes
for argument; do
  value=${argument#*=}
  case $argument in
    --build=*) build=$value ;;
    --peers=*) peers=$(realpath -e "$value") ;;
    --kaldi=*) kaldi=$(realpath -e "$value") ;;
    --text=*) text=$(realpath -e "$value") ;;
    --logs=*) logs=$value ;;
    --jobs=*) jobs=$value ;;
    --seconds=*) seconds=$value ;;
    --use-gpu=yes | --use-gpu=no) use_gpu=$value ;;
    -h | --help) usage && exit 0 ;;
    *) usage >&2 && exit 1 ;;
  esac
done
[[ $jobs =~ ^[1-9][0-9]*$ && $seconds =~ ^[1-9][0-9]*$ ]] || die "--jobs and --seconds must be above 0"
[[ -z $kaldi || -n $peers ]] || die "--kaldi needs --peers"

build=$(realpath -m "$build")
tests=("$build"/{tests,bin}/*_test)
((${#tests[@]} > 0)) || die "$build holds no *_test programs; build them first"
logs=${logs:-$(mktemp -d)}
mkdir -p "$logs"
cd "$logs"
[[ -z $(ls -A) ]] || die "$logs is not empty"
export PATH=$build/bin:$build/tests:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin LC_ALL=C
unset BUNA_GPU_PATHS
[[ $use_gpu == no ]] || export BUNA_REQUIRE_GPU=1
all_paths=graphs,side-streams,persistent-lstm
# Each is PRECISION or PRECISION:PATHS.
settings=(fp32 tf32 bf16 tf32:graphs tf32:side-streams tf32:persistent-lstm
  "bf16:graphs,side-streams" "bf16:$all_paths")

# Runs a program until the deadline at most.
timed() {
  ((SECONDS < deadline)) || return 124
  timeout --kill-after=3 $((deadline - SECONDS)) "$@"
}

# check NAME COMMAND...: runs it beside others. Its standard output joins the summary.
names=()
check() {
  # The last of them may have ended before the wait, which then fails.
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n || true; done
  names+=("$1")
  echo "== $1" >&2
  {
    "${@:2}" >"$1.out" 2>"$1.log" &
    wait $! && status=0 || status=$?
    echo "$status" >"$1.status"
  } &
}

# with SETTING PROGRAM ARGUMENT...
with() {
  local paths=''
  [[ $1 != *:* ]] || paths=${1#*:}
  if [[ $1 == cpu ]]; then
    timed "$2" --use-gpu=no "${@:3}"
  else
    BUNA_GPU_PATHS=$paths timed "$2" --use-gpu="$use_gpu" --precision="${1%%:*}" "${@:3}"
  fi
}

# gpu_tests PROGRAM [SANITIZER]
gpu_tests() {
  local sanitizer=()
  # One test runs out of memory on purpose, and the back end checks its own calls.
  (($# == 1)) || sanitizer=(compute-sanitizer --tool "$2" --error-exitcode 1 --report-api-errors no)
  timed "${sanitizer[@]}" "$1" '--gtest_filter=*/cuda*' --gtest_brief=1 >&2
}

# Lines of a weight and word ids. Every other word follows from the one before it.
make_ids() {
  awk 'BEGIN {
    srand(1)
    for (line = 0; line < 3000; ++line) {
      printf "1"
      for (n = 2 + int(rand() * 6); n > 0; --n) {
        word = int(600 ^ rand())
        printf " %d %d", word + 4, word % 50 + 4
      }
      print ""
    }
  }'
}

prepare() {
  cat >xconfig <<EOF
input dim=48 name=input
relu-renorm-layer name=a dim=48 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=b cell-dim=64 recurrent-projection-dim=16
fast-lstm-layer name=c cell-dim=48
output-layer name=output include-log-softmax=false dim=48
EOF
  make_ids >ids
  cut -d ' ' -f 2- ids >text
  local egs=(rnnlm-get-egs --vocab-size=605 --chunk-length=16 --num-chunks-per-minibatch=32)
  rnnlm-init --num-words=605 xconfig - 0.mat | rnnlm-copy --learning-rate=0.001 - 0.raw
  rnnlm-get-sampling-lm --vocab-size=605 ids sampling.lm
  tail -n +301 ids | "${egs[@]}" --num-samples=128 sampling.lm - ark:train.egs
  head -n 300 ids | "${egs[@]}" - ark:dev.egs
}

# These three leave a perplexity in JOB-SETTING.figure.
fit() {
  local network=(--xconfig=xconfig --num-samples=100 --minibatch-size=512)
  [[ -z $text ]] || network=()
  with "$1" rnnlm-fit --epochs=3 "${network[@]}" "${text:-text}" "fit-$1"
  sed -n 's/.*"dev_perplexity": *\([0-9.e+]*\).*/\1/p' "fit-$1/model.json" >"fit-$1.figure"
}

train() {
  with "$1" rnnlm-train --read-rnnlm=0.raw --read-embedding=0.mat --embedding.learning-rate=0.001 \
    --write-rnnlm="$2.raw" --write-embedding="$2.mat" 'ark:cat train.egs train.egs |'
  with "$1" rnnlm-compute-prob "$2.raw" "$2.mat" ark:dev.egs | awk '{ print exp(-$1) }' >"train-$1.figure"
}

score() {
  head -n 300 "${text:-text}" | with "$1" rnnlm-score --summary fit-cpu |
    sed -n 's/.*"perplexity": *\([0-9.e+]*\).*/\1/p' >"score-$1.figure"
}

# agrees JOB SETTING REFERENCE: the perplexities are within 1%.
agrees() {
  awk -v got="$(cat "$1-$2.figure")" -v wanted="$(cat "$1-$3.figure")" -v reference="$3" 'BEGIN {
    printf "perplexity %s; %s has %s\n", got, reference, wanted
    exit !(got + 0 > 0.99 * wanted && got + 0 < 1.01 * wanted)
  }'
}

versus() {
  local gpu=(--gpu)
  [[ $use_gpu == yes ]] || gpu=()
  BUNA_GPU_PATHS=$1 timed python3 "$peers/versus.py" "${gpu[@]}" --kaldi "$kaldi" --ours "$build/bin" "${@:2}"
}

# The checks get two fifths of the time, so that a slow sanitizer cannot starve the benchmarks.
deadline=$((SECONDS + seconds * 2 / 5))
gpu_programs=()
for program in "${tests[@]}"; do
  [[ $("$program" '--gtest_filter=*/cuda*' --gtest_list_tests) != */cuda* ]] || gpu_programs+=("$program")
done
((${#gpu_programs[@]} > 0)) || die "no program in $build has GPU tests"
check prepare prepare
wait
for program in "${gpu_programs[@]}"; do check "${program##*/}" gpu_tests "$program"; done
for setting in cpu "${settings[@]}"; do
  check "run-fit-$setting" fit "$setting"
  check "run-train-$setting" train "$setting" "${setting/:/-}"
done
wait
for setting in cpu "${settings[@]}"; do check "run-score-$setting" score "$setting"; done
for tool in memcheck racecheck; do
  for program in "${gpu_programs[@]}"; do check "$tool-${program##*/}" gpu_tests "$program" $tool; done
done
wait
for job in fit train score; do
  check "$job-fp32" agrees $job fp32 cpu
  for setting in "${settings[@]:1}"; do check "$job-$setting" agrees $job "$setting" fp32; done
done
wait

deadline=$seconds jobs=1
steps=(--seconds=0.5 lstm-256 lstm-1024 train-small train-large)
for setting in "${settings[@]:1}"; do check "steps-$setting" with "$setting" step_bench "${steps[@]}"; done
check million-words with tf32 step_bench --seconds=0.5 million-words
if [[ -n $peers ]]; then
  for dim in 256 1024; do
    check "torch-$dim" timed python3 "$peers/torch_peer.py" speed --dim $dim --precision fp16 --graph
  done
fi
if [[ -n $kaldi ]]; then
  check versus versus '' train-small train-large
  check versus-graphs,side-streams versus graphs,side-streams --skip-kaldi train-small train-large
fi
wait

failures=0
for name in "${names[@]}"; do
  case $(cat "$name.status") in
    0) verdict=passed ;;
    124) verdict='OUT OF TIME' ;;
    *) verdict=FAILED ;;
  esac
  [[ $verdict == passed ]] || failures=$((failures + 1))
  [[ $verdict == passed && $name == run-* ]] || echo "$verdict  $name"
  sed -e 's/, "device": "[^"]*"//' -e 's/, "profile": {[^}]*}//' -e 's/^/    /' "$name.out"
done
echo "$failures of ${#names[@]} did not pass, in $SECONDS s. The logs and profiles are in $PWD"
((failures == 0))
