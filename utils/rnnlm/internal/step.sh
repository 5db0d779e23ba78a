#!/usr/bin/env bash
# step.sh STEP ARGUMENTS...: runs a step of rnnlm-recipe with a command line as Python and Perl
# scripts take it, where options may stand anywhere and be written `--name value`.
set -euo pipefail
# shellcheck source=utils/rnnlm/internal/programs.sh
source "$(dirname -- "$0")/programs.sh"

step=$1
shift
options=()
arguments=()
while (($# > 0)); do
  case $1 in
    --)
      arguments+=("${@:2}")
      break
      ;;
    -h) options+=(--help) ;;
    --*=* | --help | --keep[-_]latest | --keep[-_]best) options+=("$1") ;;
    --*)
      options+=("$1${2+=$2}")
      (($# == 1)) || shift
      ;;
    *) arguments+=("$1") ;;
  esac
  shift
done
exec rnnlm-recipe "$step" "${options[@]}" -- "${arguments[@]}"
