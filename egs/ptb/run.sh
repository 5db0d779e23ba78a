#!/usr/bin/env bash
# Trains a language model on the Penn Treebank, and evaluates it.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

data=
dir=$here/exp
time_limit=900
use_gpu=optional
resume=false
help_message="Usage: $0 --data DIR [--dir DIR] [--time-limit SECONDS] [--use-gpu yes|no|optional]

  --data DIR    holds ptb.train.txt, ptb.valid.txt and ptb.test.txt, plain or as .gz, in Mikolov's form
  --dir DIR     where the model goes, as DIR/model (default: exp beside this script)
  --resume true go on with a run that was stopped"
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$here/../../utils/replace.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"
[[ -n $data ]] || option_error "--data is needed; see --help"

declare -A text
for part in train valid test; do
  text[$part]=$data/ptb.$part.txt
  [[ -f ${text[$part]} ]] || text[$part]+=.gz
  [[ -f ${text[$part]} ]] || option_error "$data has neither ptb.$part.txt nor ptb.$part.txt.gz"
done

refuse_inputs_in "$dir/model" "${text[@]}"
$resume || begin_afresh "$dir/model"
rnnlm-fit --print-args=false --resume --use-gpu="$use_gpu" --time-limit="$time_limit" --running-text \
  --dev="${text[valid]}" -- "${text[train]}" "$dir/model.new"
put_in_place "$dir/model"

echo "On the test text; the usual figure is \"perplexity\", which scores <unk> as a word."
score=(rnnlm-score --print-args=false --use-gpu="$use_gpu" --summary)
echo "With each sentence alone:"
"${score[@]}" -- "$dir/model" "${text[test]}"
echo "As running text:"
"${score[@]}" --running-text -- "$dir/model" "${text[test]}"
