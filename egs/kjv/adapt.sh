#!/usr/bin/env bash
# Trains on the Old Testament, adapts to 50,000 words of the New, and compares the two models on
# the rest of the New.
set -euo pipefail
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

dir=$here/exp/adapt
base_epochs=2
time_limit=60
sample=spread
use_gpu=optional
help_message="Usage: $0 [--dir DIR] [--base-epochs N] [--time-limit SECONDS] [--use-gpu yes|no|optional]

  --sample spread|first   take the verses from all over the New Testament, or from its start

A second run keeps DIR/old, the unadapted model."
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$here/../../utils/replace.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"

[[ $sample == spread || $sample == first ]] || option_error "--sample is spread or first"

mkdir -p -- "$dir"
cd -- "$dir"
"$here/verses.sh" gen1:1-mal4:6 >old.txt.new
"$here/verses.sh" mat1:1-rev22:21 >new.txt.new
for file in old.txt new.txt; do mv -f $file.new $file; done
awk -v sample="$sample" -v total="$(wc -w <new.txt)" '{
  seen += NF
  wanted = sample == "first" ? seen <= 50000 : taken + NF <= 50000 * seen / total
  if (wanted) taken += NF
  print > (wanted ? "little.txt" : "rest.txt")
}' new.txt

common=(--print-args=false --use-gpu="$use_gpu")
rnnlm-fit "${common[@]}" --resume --epochs="$base_epochs" old.txt old
begin_afresh adapted
rnnlm-fit "${common[@]}" --init=old --time-limit="$time_limit" little.txt adapted.new
put_in_place adapted

for model in old adapted; do
  rnnlm-score "${common[@]}" --per-word $model rest.txt | tr ' ' '\n' | paste - - >$model.scores
done
paste old.scores adapted.scores | awk '
  FILENAME == "old/config/words.txt" { in_old[$1]; next }
  FILENAME == "adapted/config/words.txt" { in_adapted[$1]; ++size; next }
  $1 in in_old { ++both; before -= $2; after -= $4; next }
  $1 in in_adapted { ++added; cost -= $4; above += $4 > -log(size) }
  END {
    printf "On the %d tokens that both know, perplexity goes from %.1f to %.1f (%+.1f%%).\n",
      both, exp(before / both), exp(after / both), 100 * (exp((after - before) / both) - 1)
    printf "On the %d tokens of added words it is %.0f, and a uniform share is 1/%d; %.0f%% get more.\n",
      added, exp(cost / added), size, 100 * above / added
  }' old/config/words.txt adapted/config/words.txt -
