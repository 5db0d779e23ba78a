#!/usr/bin/env bash
set -euo pipefail

ensure_normalized_probs=false
help_message="Turns the lines \`key words...\` of IN into the lines \`key cost\` of OUT. A cost is a negated
log-probability, the sentence's end included. TEMP/loglikes.rnn gets each word's score.

Usage: $0 [--ensure-normalized-probs true|false] DIR TEMP IN OUT"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 4)) || usage_error
rnnlm-recipe compute-sentence-scores --ensure-normalized-probs="$ensure_normalized_probs" -- "$@"
