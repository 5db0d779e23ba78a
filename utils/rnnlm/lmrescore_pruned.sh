#!/usr/bin/env bash
set -euo pipefail

acwt=0.1
lattice_prune_beam=8
max_arcs=
help_message="Rescores the lattices IN/lat.JOB.gz, on the paths that stay near the best one.

Usage: $0 [options] LANG DIR DATA IN OUT
 e.g.: $0 --weight 0.45 data/lang exp/rnnlm data/test exp/decode exp/decode_rnnlm

  --acwt W                      the weight of acoustic costs in the search (0.1)
  --lattice-prune-beam B        drop paths that cost this much more than the best (8)
  --max-arcs N                  the most arcs to score in one lattice (100000)"
# shellcheck source=utils/rnnlm/internal/lattices.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/lattices.sh"

choose_old_lm G.fst G.carpa
rescore_lattices pruned_lattices --acoustic-scale="$acwt" \
  --lattice-compose-beam="$lattice_prune_beam" ${max_arcs:+--max-arcs="$max_arcs"}
