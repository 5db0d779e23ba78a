#!/usr/bin/env bash
set -euo pipefail

help_message="Writes TEXT/NAME.counts for each TEXT/NAME.txt whose counts are missing or stale.

Usage: $0 TEXT"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 1)) || usage_error
rnnlm-recipe ensure-counts-present -- "$@"
