#!/usr/bin/env bash
set -euo pipefail

ensure_normalized_probs=false
help_message="As compute_sentence_scores.sh, for a model that was trained on reversed sentences.

Usage: $0 [--ensure-normalized-probs true|false] DIR TEMP IN OUT"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 4)) || usage_error
rnnlm-recipe compute-sentence-scores --reverse \
  --ensure-normalized-probs="$ensure_normalized_probs" -- "$@"
