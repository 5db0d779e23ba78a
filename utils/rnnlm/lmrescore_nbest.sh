#!/usr/bin/env bash
set -euo pipefail

help_message="Rescores the best paths of the lattices IN/lat.JOB.gz, and joins them into lattices again.
WEIGHT is the RNNLM's share of the language model score. OUT/archives.JOB keeps the paths' costs.

Usage: $0 [options] WEIGHT LANG DIR DATA IN OUT
 e.g.: $0 --N 20 0.8 data/lang exp/rnnlm data/test exp/decode exp/decode_nbest
"
# shellcheck source=utils/rnnlm/internal/nbest.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/nbest.sh"

choose_old_lm G.carpa G.fst
phi=
if $use_phi && [[ $old_lm == *.fst ]]; then
  phi=$(awk '$1 == "#0" { print $2 + 0 }' <"$lang/words.txt")
  [[ -n $phi ]] || die "--use-phi true needs the backoff symbol #0 in $lang/words.txt"
fi
rescore_lists forward "$(realpath -- "$lang/words.txt")" "$N" "$inv_acwt" "$phi" "$keep_ali"
