#!/usr/bin/env bash
set -euo pipefail

oov_unigram_prob=1e-7
help_message="Gives the model IN, which must have word features, the words and ids of WORDS. A new word gets
its embedding from its spelling, and the unigram probability P (1e-7).

Usage: $0 [--oov-unigram-prob P] WORDS IN OUT
 e.g.: $0 data/lang/words.txt exp/rnnlm exp/rnnlm_new"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 3)) || usage_error
rnnlm-recipe change-vocab --oov-unigram-prob="$oov_unigram_prob" -- "$@"
