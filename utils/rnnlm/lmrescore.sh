#!/usr/bin/env bash
set -euo pipefail

help_message="Rescores every path of the lattices IN/lat.JOB.gz. lmrescore_pruned.sh is much faster.

Usage: $0 [options] LANG DIR DATA IN OUT
 e.g.: $0 data/lang exp/rnnlm data/test exp/decode exp/decode_rnnlm
"
# shellcheck source=utils/rnnlm/internal/lattices.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/lattices.sh"

choose_old_lm G.carpa G.fst
require_kaldi lattice-lmrescore
rescore_lattices forward_lattices
