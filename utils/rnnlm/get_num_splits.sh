#!/usr/bin/env bash
set -euo pipefail

help_message="Prints how many splits of at most WORDS words the weighted text makes or, if the text is
small, minus the number of times that it fits into one.

Usage: $0 WORDS TEXT DATA_WEIGHTS
 e.g.: $0 5000000 data/text exp/rnnlm/config/data_weights.txt"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 3)) || usage_error
rnnlm-recipe get-num-splits -- "$@"
