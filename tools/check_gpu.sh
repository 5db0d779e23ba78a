#!/usr/bin/env bash
# Everything that needs a GPU, the most useful answers first.
# shellcheck disable=SC2317 # the checks are called through `check`
set -euo pipefail
shopt -s nullglob

all_steps=self-check,tests,versus,jobs,ranks,sanitizers,speed

usage() {
  cat <<EOF
Checks and times the GPU back end. Verdicts are printed as they come, and kept with the
logs in report.txt, which is the file to attach to an issue.

Usage:   $0 [options]
Example: CUDA_VISIBLE_DEVICES=1 $0 --peers=../shared/bench --kaldi=KALDI/bin

  --build=DIR     a CUDA build: the programs and tests in DIR/bin or DIR/tests (default: build)
  --peers=DIR     the folder of torch_peer.py and versus.py, to time those too
  --kaldi=DIR     Kaldi's programs, built with CUDA, for versus.py
  --text=FILE     train on this text, of about 100,000 words, instead of a made-up one
  --logs=DIR      where logs and models go (default: a new temporary folder)
  --jobs=N        checks at once (default: 8); 1 for a card that one process takes at a time
  --seconds=N     for all steps together; each also has a limit of its own (default: 590)
  --steps=LIST    some of $all_steps
  --use-gpu=no    rehearse on the CPU
EOF
}

die() {
  echo "$0: $*" >&2
  exit 1
}

build=$(dirname "$0")/../build peers='' kaldi='' text='' logs='' jobs=8 seconds=590 use_gpu=yes
steps=$all_steps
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
    --steps=*) steps=$value ;;
    --use-gpu=yes | --use-gpu=no) use_gpu=$value ;;
    -h | --help) usage && exit 0 ;;
    *) usage >&2 && exit 1 ;;
  esac
done
[[ $jobs =~ ^[1-9][0-9]*$ && $seconds =~ ^[1-9][0-9]*$ ]] || die "--jobs and --seconds must be above 0"
[[ -z $kaldi || -n $peers ]] || die "--kaldi needs --peers"
for step in ${steps//,/ }; do [[ ,$all_steps, == *,"$step",* ]] || die "there is no step '$step'"; done

build=$(realpath -m "$build")
[[ -x $build/bin/rnnlm-fit ]] || die "$build/bin holds no programs; run make first"
logs=${logs:-$(mktemp -d)}
mkdir -p "$logs"
cd "$logs"
[[ -z $(ls -A) ]] || die "$logs is not empty"
export PATH=$build/bin:$build/tests:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin LC_ALL=C
export XDG_CACHE_HOME=$PWD/cache # so that no earlier self-check is remembered
unset BUNA_GPU_PATHS
[[ $use_gpu == no ]] || export BUNA_REQUIRE_GPU=1
all_paths=graphs,side-streams,persistent-lstm
# Each is PRECISION:PATHS, or a precision alone for the paths that choose themselves.
settings=(fp32: tf32: bf16 tf32:graphs tf32:side-streams tf32:persistent-lstm "bf16:$all_paths")

report() { tee -a report.txt; }

# begin STEP SECONDS: false if the step was not asked for.
begin() {
  wait
  deadline=$((SECONDS + $2 < seconds ? SECONDS + $2 : seconds))
  [[ ,$steps, == *,"$1",* ]]
}

skip() { echo "skipped  $1: $2" | report; }

# Runs a program until the step's deadline at most.
timed() {
  ((SECONDS < deadline)) || return 124
  timeout --kill-after=3 $((deadline - SECONDS)) "$@"
}

# verdict NAME STATUS: with the check's standard output and, if it failed, the end of its log.
verdict() {
  case $2 in
    0) [[ $1 == run-* ]] || echo "passed  $1" ;;
    124) echo "OUT OF TIME  $1" ;;
    *) echo "FAILED  $1" ;;
  esac
  {
    cat "$1.out"
    (($2 == 0)) || tail -n 4 "$1.log"
  } | sed -e 's/, "device": "[^"]*"//' -e 's/, "profile": {[^}]*}//' -e 's/^/    /' | cut -c -300
}

# check NAME COMMAND...: runs it beside others.
check() {
  # The last of them may have ended before the wait, which then fails.
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n || true; done
  {
    "${@:2}" >"$1.out" 2>"$1.log" &
    wait $! && status=0 || status=$?
    # A job goes on without a path that fails, and would then pass in its name.
    ! grep -q 'The GPU path\|could not be captured' "$1.log" || status=1
    verdict "$1" "$status" >"$1.verdict"
    report <"$1.verdict"
  } &
}

alone() {
  check "$@"
  wait
}

# with SETTING PROGRAM ARGUMENT...
with() {
  local paths=()
  [[ $1 != *:* ]] || paths=("BUNA_GPU_PATHS=${1#*:}")
  if [[ $1 == cpu ]]; then
    timed "$2" --use-gpu=no --precision=fp32 "${@:3}"
  else
    timed env "${paths[@]}" "$2" --use-gpu="$use_gpu" --precision="${1%%:*}" "${@:3}"
  fi
}

self_check() {
  with "$1" rnnlm-fit --epochs=0.1 --xconfig=xconfig text "self-check-$1"
  grep -o '\(Computing on\|The card gave\|The GPU path\).*' "self-check-$1.log"
}

gpu_tests() { timed "$1" '--gtest_filter=*/cuda*' --gtest_brief=1 >&2; }

# The self-check's samples reach every kernel. The back end checks its own calls.
sanitize() {
  timed compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    cudamatrix_test '--gtest_filter=SoundCardTest.*/cuda' --gtest_brief=1 >&2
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

# These leave a perplexity in JOB-SETTING.figure.
fit() {
  local network=(--xconfig=xconfig --num-samples=100 --minibatch-size=512)
  [[ -z $text ]] || network=(--preset=small)
  if [[ $1 == ranks ]]; then
    timed mpirun -n 2 rnnlm-fit --use-gpu="$use_gpu" --precision=fp32 --epochs=3 "${network[@]}" "${text:-text}" fit-ranks
  else
    with "$1" rnnlm-fit --epochs=3 "${network[@]}" "${text:-text}" "fit-$1"
  fi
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

# agrees JOB SETTING: the perplexity is within 1% of the CPU's or, as rounding alone can move so
# short a run, within 3% if the products are rounded.
agrees() {
  local room=0.01
  [[ $2 != tf32* && $2 != bf16* ]] || room=0.03
  awk -v got="$(cat "$1-$2.figure")" -v wanted="$(cat "$1-cpu.figure")" -v room=$room 'BEGIN {
    printf "perplexity %s; the CPU has %s\n", got, wanted
    exit !(got + 0 > (1 - room) * wanted && got + 0 < (1 + room) * wanted)
  }'
}

versus() {
  local gpu=(--gpu)
  [[ $use_gpu == yes ]] || gpu=()
  timed python3 "$peers/versus.py" "${gpu[@]}" --kaldi "$kaldi" --ours "$build/bin" train-small train-large
}

cards=$(nvidia-smi --query-gpu=name,memory.total,driver_version --format=csv,noheader 2>&1) || cards=''
{
  rnnlm-fit --version
  echo "${cards:-nvidia-smi finds no card}"
} | report
deadline=$seconds
alone run-prepare prepare

if begin self-check 60; then
  for precision in tf32 fp32 bf16; do alone "self-check-$precision" self_check $precision; done
fi

if begin tests 90; then
  programs=("$build"/{tests,bin}/*_test)
  ((${#programs[@]} > 0)) || skip tests "'make test' builds them"
  for program in "${programs[@]}"; do
    [[ $("$program" '--gtest_filter=*/cuda*' --gtest_list_tests) == */cuda* ]] || continue
    check "${program##*/}" gpu_tests "$program"
  done
fi

if begin versus 200; then
  if [[ -n $kaldi ]]; then alone versus versus; else skip versus "it needs --peers and --kaldi"; fi
fi

if begin jobs 120; then
  for setting in cpu "${settings[@]}"; do
    check "run-fit-$setting" fit "$setting"
    check "run-train-$setting" train "$setting" "${setting/:/-}"
  done
  wait
  for setting in cpu fp32 tf32 bf16; do check "run-score-$setting" score "$setting"; done
  wait
  for setting in "${settings[@]}"; do
    for job in fit train; do alone "$job-$setting" agrees $job "$setting"; done
  done
  for setting in fp32 tf32 bf16; do alone "score-$setting" agrees score $setting; done
fi

if begin ranks 60; then
  # nvidia-smi also lists the cards that CUDA_VISIBLE_DEVICES hides.
  if (($(wc -l <<<"$cards") > 1)) && [[ ${CUDA_VISIBLE_DEVICES-,} == *,* ]] &&
     command -v mpirun >/dev/null; then
    [[ -f fit-cpu.figure ]] || check run-fit-cpu fit cpu
    alone run-fit-ranks fit ranks
    alone two-ranks agrees fit ranks
  else
    skip ranks "it needs two cards and mpirun"
  fi
fi

if begin sanitizers 90; then
  if command -v compute-sanitizer >/dev/null && command -v cudamatrix_test >/dev/null; then
    for tool in memcheck racecheck; do check $tool sanitize $tool; done
  else
    skip sanitizers "it needs compute-sanitizer, and the programs that 'make test' builds"
  fi
fi

if begin speed 200; then
  if command -v step_bench >/dev/null; then
    for setting in tf32 "${settings[@]:1}"; do
      alone "speed-$setting" with "$setting" step_bench --seconds=0.5 lstm-256 lstm-1024 train-small train-large
    done
    alone million-words with tf32 step_bench --seconds=0.5 million-words
  else
    skip speed "'make test' builds step_bench"
  fi
  for dim in ${peers:+256 1024}; do
    alone "torch-$dim" timed python3 "$peers/torch_peer.py" speed --dim "$dim" --precision fp16 --graph
  done
fi
wait

failures=$(grep -c '^FAILED\|^OUT OF TIME' report.txt) || true
echo "$failures did not pass, in $SECONDS s." | report
echo "The report is $PWD/report.txt, beside the logs and profiles."
((failures == 0))
