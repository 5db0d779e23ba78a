#!/usr/bin/env bash
set -euo pipefail

help_message="Checks a text directory, and that CONFIG has a valid words.txt, data_weights.txt, oov.txt,
xconfig and, if it has one, features.txt.

Usage: $0 TEXT CONFIG"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 2)) || usage_error
rnnlm-recipe validate-config-dir -- "$@"
