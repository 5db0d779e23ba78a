#!/usr/bin/env bash
# Writes the data of docs/tutorial.md: DIR/train.txt from the King James Bible, and a recogniser's
# lists DIR/{dev,test}.tsv with their references DIR/{dev,test}.ref.
#
# The lists are the ten best paths of the lattices of `egs/kjv-asr/run.sh --verses 150`. A score is
# the trigram's log-probability plus a tenth of the acoustic one. A key ends in its verse's line.
set -euo pipefail

dir=${1:?Usage: $0 DIR}
here=$(dirname "$0")
"$here/../kjv/prepare_data.sh" "$dir"
for set in dev test; do
  xz -dc "$here/$set.tsv.xz" >"$dir/$set.tsv"
  cut -f1 -- "$dir/$set.tsv" | uniq |
    awk -F- 'NR == FNR { verse[FNR] = $0; next } { print $0, verse[$NF + 0] }' \
      <(cat -- "$dir/$set.txt") - >"$dir/$set.ref"
done
