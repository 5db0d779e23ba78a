#!/usr/bin/env bash
set -euo pipefail

cmd=run.pl
oov_unigram_prob=1e-7
help_message="Gives the model IN, which must have word features, the words and ids of WORDS. A new word gets
its embedding from its spelling, and the unigram probability P (1e-7).

Usage: $0 [--oov-unigram-prob P] [--cmd COMMAND] WORDS IN OUT
 e.g.: $0 data/lang/words.txt exp/rnnlm exp/rnnlm_new

  --cmd COMMAND   a queue's launcher runs the work as a job, which logs to OUT/log/change_vocab.log"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 3)) || usage_error
step=(change-vocab --oov-unigram-prob="$oov_unigram_prob" -- "$@")
if [[ $cmd == run.pl ]]; then
  rnnlm-recipe "${step[@]}"
else
  run_jobs "" "$3/log/change_vocab" rnnlm-recipe "${step[@]}"
  grep '^WARNING' -- "$3/log/change_vocab.log" >&2 || true
fi
