#!/usr/bin/env bash
set -euo pipefail

use_gpu=no
help_message="Prints the exact perplexity of a text, all of whose words the model must have.

Usage: $0 [--use-gpu yes|no|optional|wait] DIR TEXT"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 2)) || usage_error
perplexity=$(rnnlm-recipe compute-perplexity --use-gpu="$use_gpu" -- "$@")
echo "$0: perplexity is $perplexity"
