#!/usr/bin/env bash
set -euo pipefail

help_message="Averages the models from MODEL - LEFT to MODEL + RIGHT that DIR has into DIR_averaged.

Usage: $0 DIR MODEL LEFT RIGHT
 e.g.: $0 exp/rnnlm 40 5 5"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 4)) || usage_error
rnnlm-recipe average -- "$@"
