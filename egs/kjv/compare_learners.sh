#!/usr/bin/env bash
# Trains with each learner for the same time, and prints a table of dev perplexities.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

text=
dev=
time_limit=15
learners="sgd momentum nesterov adagrad fsadagrad rmsprop adadelta adam adamax adamw muon"
use_gpu=optional
help_message="Usage: $0 [--text FILE --dev FILE] [--time-limit SECONDS] [--learners 'NAME...']

Without --text, it uses the King James Bible."
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"

if [[ -z $text ]]; then
  "$here/prepare_data.sh" "$here/data"
  text=$here/data/train.txt
  dev=${dev:-$here/data/dev.txt}
fi
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

echo "| Learner | Epochs | Dev perplexity |"
echo "|---|---|---|"
for learner in $learners; do
  rnnlm-fit --print-args=false --preset=small --use-gpu="$use_gpu" --time-limit="$time_limit" \
    --learner="$learner" --dev="$dev" -- "$text" "$work/model"
  tr -d '"{}' <"$work/model/metrics.jsonl" | LC_ALL=C awk -F '[:,]' -v learner="$learner" '
    { for (i = 1; i < NF; i += 2) value[$i] = $(i + 1) }
    NR == 1 || value["dev_perplexity"] < best { best = value["dev_perplexity"] }
    END { printf "| `%s` | %.2f | %.1f |\n", learner, value["epochs"], best }'
  rm -rf -- "$work/model"
done
