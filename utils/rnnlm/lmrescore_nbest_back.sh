#!/usr/bin/env bash
set -euo pipefail

help_message="Rescores the output of lmrescore_nbest.sh with a model that was trained on reversed sentences.
The RNNLM's cost becomes the mean of both models'. The lists are IN's, so the options that choose
them have no effect.

Usage: $0 [options] WEIGHT LANG DIR DATA IN OUT
 e.g.: $0 0.8 data/lang exp/rnnlm_back data/test exp/decode_nbest exp/decode_both
"
# shellcheck source=utils/rnnlm/internal/nbest.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/nbest.sh"

[[ -f $in/archives.1/lmwt.rnn ]] || die "$in is not the output of lmrescore_nbest.sh"
rescore_lists backward
