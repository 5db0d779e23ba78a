#!/usr/bin/env bash
set -euo pipefail

stage=0
cmd=run.pl
num_epochs=100
num_jobs_initial=1
num_jobs_final=1
initial_effective_lrate=0.001
final_effective_lrate=0.0001
embedding_lrate_factor=0.1
embedding_l2=0.005
rnnlm_max_change=0.5
embedding_max_change=0.5
chunk_length=32
backstitch_training_scale=0.0
backstitch_training_interval=1
num_samples=512
sample_group_size=2
num_egs_threads=10
num_threads=
use_gpu=
use_gpu_for_diagnostics=false
cleanup=false
cleanup_strategy=keep_latest
cleanup_keep_iters=3
help_message="Trains in a directory from prepare_rnnlm_dir.sh. In each iteration some jobs train on a split of
the text each, and their models are averaged. The model that is best on the dev text is the final one.

Usage: $0 [options] DIR
 e.g.: $0 --num-epochs 10 --num-jobs-final 3 --cmd slurm.pl exp/rnnlm

  --stage N                           the iteration to start at (0)
  --cmd COMMAND                       runs the jobs (run.pl)
  --num-epochs N                      passes over the text (100)
  --num-jobs-initial N                jobs in the first iteration (1)
  --num-jobs-final N                  and in the last (1)
  --initial-effective-lrate R         the first learning rate, for one job (0.001)
  --final-effective-lrate R           and the last (0.0001)
  --embedding-lrate-factor F          the embedding's share of that rate (0.1)
  --embedding-l2 C                    the embedding's L2 constant (0.005)
  --rnnlm-max-change M                limits a minibatch's change to the network (0.5)
  --embedding-max-change M            and to the embedding (0.5)
  --chunk-length N                    steps in a sequence (32)
  --backstitch-training-scale S       the size of backstitch's backward step (0.0)
  --backstitch-training-interval N    backstitch one minibatch in this many (1)
  --num-samples N                     words in a sample (512)
  --sample-group-size N               steps that share one (2)
  --num-egs-threads N                 threads that draw samples, at most (10)
  --num-threads N                     cores to ask COMMAND for, for each training job (when sampling,
                                      two thirds of --num-egs-threads)
  --use-gpu yes|no|optional|wait      yes and wait also ask COMMAND for a GPU (yes on a queue, given
                                      a build with CUDA and no --num-threads; else optional)
  --use-gpu-for-diagnostics true|false   the same for scoring the dev text (false)
  --cleanup true|false                delete old models on the way (false)
  --cleanup-strategy keep_latest|keep_best   the very latest and the very best stay in any case
  --cleanup-keep-iters N              how many to keep (3)"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 1)) || usage_error
dir=$1
max_evaluations=4 # in flight; training waits for the oldest beyond that

[[ $stage =~ ^-?(0|[1-9][0-9]*)$ ]] || die "--stage must be a whole number, not $stage"
for name in chunk_length sample_group_size num_egs_threads cleanup_keep_iters; do
  [[ ${!name} =~ ^[1-9][0-9]*$ ]] || die "--${name//_/-} must be a whole number above 0"
done
[[ $num_samples =~ ^[0-9]+$ ]] || die "--num-samples must be a whole number"
[[ $cleanup_strategy =~ ^keep_(latest|best)$ ]] ||
  die "--cleanup-strategy must be keep_latest or keep_best, not $cleanup_strategy"

if [[ -z $use_gpu ]]; then
  use_gpu=optional
  has_cuda=$(rnnlm-recipe has-cuda)
  runs_here || [[ -n $num_threads ]] || ! $has_cuda || use_gpu=yes
fi

# A job waits for a GPU that another job holds alone, where `yes` would have it fail.
train_cmd=$cmd dev_cmd=$cmd dev_gpu=no
case $use_gpu in
  yes | true | wait) use_gpu=wait train_cmd+=" --gpu 1" ;;
  no | false | optional) ;;
  *) die "--use-gpu must be yes, no, optional or wait, not $use_gpu" ;;
esac
! $use_gpu_for_diagnostics || dev_gpu=wait dev_cmd+=" --gpu 1"

schedule=$(rnnlm-recipe get-schedule --num-epochs="$num_epochs" \
  --num-jobs-initial="$num_jobs_initial" --num-jobs-final="$num_jobs_final" \
  --initial-effective-lrate="$initial_effective_lrate" \
  --final-effective-lrate="$final_effective_lrate" \
  --embedding-lrate-factor="$embedding_lrate_factor" --embedding-l2="$embedding_l2" -- "$dir")
mapfile -t iterations <<<"$schedule"
num_iters=${#iterations[@]}
stage=$((stage < 0 ? 0 : stage > num_iters ? num_iters : stage))
splits=$(read_count "$dir/text/info/num_splits")
repeats=$(read_count "$dir/text/info/num_repeats")
symbols=$(rnnlm-recipe get-special-symbol-opts --with-vocab-size <"$dir/config/words.txt")

egs_options="$symbols --chunk-length=$chunk_length"
if [[ -f $dir/sampling.lm ]]; then
  egs_options+=" --num-samples=$num_samples --sample-group-size=$sample_group_size"
  egs_options+=" --num-threads=$num_egs_threads"
  : "${num_threads:=$((num_egs_threads > 1 ? 2 * num_egs_threads / 3 : 1))}"
fi
train_cmd+=${num_threads:+ --num-threads $num_threads}

unscored=$(rnnlm-recipe restart -- "$dir" "$stage")
mkdir -p -- "$dir/log"
for name in num_iters num_epochs num_jobs_initial num_jobs_final rnnlm_max_change \
  embedding_max_change chunk_length initial_effective_lrate final_effective_lrate \
  embedding_lrate_factor sample_group_size num_samples backstitch_training_scale \
  backstitch_training_interval; do
  echo "$name=${!name}"
done >"$dir/info.txt"

evaluations=()

# await_evaluations MOST: collects those that have ended, and waits until at most MOST are left.
await_evaluations() {
  while ((${#evaluations[@]} > 0)); do
    ((${#evaluations[@]} > $1)) || ! kill -0 "${evaluations[0]}" 2>/dev/null || break
    await_jobs "${evaluations[0]}"
    evaluations=("${evaluations[@]:1}")
  done
}

start_evaluation() {
  await_evaluations $((max_evaluations - 1))
  cmd=$dev_cmd start_jobs "" "$dir/log/compute_prob.$1" evaluate "$dir" "$1" "$symbols" "$dev_gpu"
  evaluations+=("$launcher_pid")
}

clean_up() {
  ! $cleanup ||
    rnnlm-recipe cleanup "--$cleanup_strategy" --iters-to-keep="$cleanup_keep_iters" -- "$dir"
}

for x in $unscored "$stage"; do start_evaluation "$x"; done
for ((x = stage; x < num_iters; ++x)); do
  read -r jobs splits_done rate embedding_rate l2_factor job_embedding_l2 <<<"${iterations[x]}"
  echo "$0: iteration $x of $num_iters, with $jobs job(s) at the rate $rate"
  cmd=$train_cmd run_jobs "$jobs" "$dir/log/train.$x" train "$dir" "$x" "$jobs" "$splits_done" \
    "$splits" "$repeats" "$rate" "$egs_options" --use-gpu="$use_gpu" \
    --rnnlm.max-param-change="$rnnlm_max_change" --rnnlm.l2-regularize-factor="$l2_factor" \
    --embedding.max-param-change="$embedding_max_change" \
    --embedding.learning-rate="$embedding_rate" --embedding.l2-regularize="$job_embedding_l2" \
    --{rnnlm,embedding}.backstitch-training-scale="$backstitch_training_scale" \
    --{rnnlm,embedding}.backstitch-training-interval="$backstitch_training_interval"
  next=$((x + 1))
  ((jobs == 1)) || run_jobs "" "$dir/log/average.$next" average "$dir" "$next" "$jobs"
  rnnlm-recipe show-progress -- "$dir" "$next" >"$dir/log/progress.$next.log"
  start_evaluation "$next"
  clean_up
done
await_evaluations 0
result=$(rnnlm-recipe finish -- "$dir")
clean_up
echo "$0: $result"
