#!/usr/bin/env bash
set -euo pipefail

help_message="Rescores lattices with a model that was trained on reversed sentences. IN is meant to be
the output of a forward rescoring, whose share of the old LM adds to this one's.

Usage: $0 [options] LANG DIR DATA IN OUT
 e.g.: $0 data/lang exp/rnnlm_back data/test exp/decode_rnnlm exp/decode_both
"
# shellcheck source=utils/rnnlm/internal/lattices.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/lattices.sh"

choose_old_lm G.fst G.carpa
require_kaldi lattice-lmrescore lattice-reverse
rescore_lattices backward_lattices
