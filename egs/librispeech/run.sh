#!/usr/bin/env bash
# From text and a real recogniser's n-best lists to a table of word error rates.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

data=
dir=$here/exp
epochs=0.5
model=
arpa=
pretrained=
use_gpu=optional
help_message="Usage: $0 --data DIR [--dir DIR] [--epochs N] [--model DIR] [--arpa FILE] [--pretrained DIR]

  --data DIR    has train.txt, and SET.tsv with SET.ref for dev_clean, dev_other and test_clean.
                test_other, and clips.whisper.jsonl with clips.ref, are used if they are there. Any
                of them may be compressed
  --dir DIR     where the model, the weights and the transcripts go (default: exp beside this script)
  --model DIR   use this model, and train none
  --arpa FILE   an n-gram model, to compare with and to mix in
  --pretrained DIR   a Hugging Face model, to add in int8
  --use-gpu yes|no|optional   for training"
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$here/../../utils/replace.sh"
# shellcheck source=egs/common.sh
source "$here/../common.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"
[[ -n $data ]] || option_error "--data is needed; see --help"

sets=()
declare -A lists references form
for set in dev_clean dev_other test_clean test_other clips; do
  name=$set.tsv
  [[ $set != clips ]] || name=clips.whisper.jsonl
  if lists[$set]=$(find_in "$data" "$name"); then
    references[$set]=$(require_in "$data" "$set.ref")
    form[$set]=${name##*.}
    sets+=("$set")
  elif [[ $set != test_other && $set != clips ]]; then
    option_error "$data has no $name"
  fi
done

if [[ -z $model ]]; then
  text=$(require_in "$data" train.txt)
  model=$dir/model
  refuse_inputs_in "$model" "$data" ${arpa:+"$arpa"} ${pretrained:+"$pretrained"}
  begin_afresh "$model"
  rnnlm-fit --print-args=false --use-gpu="$use_gpu" --preset=small --epochs="$epochs" \
    -- "$text" "$model.new"
  put_in_place "$model"
fi

# rescore NAME SET MODEL [OPTION...]: writes the transcripts and their error rates into $dir/NAME.
rescore() {
  mkdir -p -- "$dir/$1"
  rnnlm-rescore --print-args=false --input="${form[$2]}" --reference="${references[$2]}" "${@:4}" \
    -- "$3" "${lists[$2]}" "$dir/$1/$2.txt" >"$dir/$1/$2.rates"
}

# row TITLE NAME LINE: a row of the table, from that line of the error rates.
row() {
  local set rate
  table+="| $1 |"
  for set in "${sets[@]}"; do
    rate=$(awk -v line="$3" '$1 == line { print $3 }' "$dir/$2/$set.rates")
    table+=" $rate |"
  done
  table+=$'\n'
}

# try TITLE NAME MODEL [OPTION...]: with the default weights, and with those tuned on the dev sets.
# Whisper's scores have another scale than the dev sets', so its lists keep the defaults.
try() {
  local set weights=$dir/$2-tuned/weights.conf
  rescore "$2-tuned" dev "${@:3}" --tune --write-config="$weights"
  for set in "${sets[@]}"; do
    rescore "$2" "$set" "${@:3}"
    if [[ $set == clips ]]; then
      : >"$dir/$2-tuned/$set.rates"
    else
      rescore "$2-tuned" "$set" "${@:3}" --config="$weights"
    fi
  done
  [[ -n $table ]] || row "The recogniser" "$2" before
  row "$1" "$2" after
  row "The same, tuned" "$2-tuned" after
}

mkdir -p -- "$dir"
lists[dev]=$dir/both_dev_sets.tsv references[dev]=$dir/both_dev_sets.ref form[dev]=tsv
for set in dev_clean dev_other; do as_text "${lists[$set]}"; done >"${lists[dev]}"
for set in dev_clean dev_other; do as_text "${references[$set]}"; done >"${references[dev]}"

table=
[[ -z $arpa ]] || try "The n-gram model" ngram "$arpa"
try "The network" network "$model"
[[ -z $arpa ]] || try "Both" both "$model" --arpa="$arpa"
if [[ -n $pretrained ]]; then
  packed=$dir/pretrained.safetensors
  rnnlm-export --print-args=false --quantize=int8 -- "$pretrained" "$packed"
  try "The network and the pretrained model" pretrained "$model" --add-model="$packed"
fi
row "The best of each list" network oracle

printf '| Word error rate |%s\n' "$(printf ' %s |' "${sets[@]}")"
printf '|---|%s\n%s\n' "$(printf -- '--:|%.0s' "${sets[@]}")" "$table"

echo "On test_clean, the recogniser and then the network with its default weights:"
rescore first test_clean "$model" --weight=0
rnnlm-wer --print-args=false --confusions=0 -- "${references[test_clean]}" \
  "$dir"/{first,network}/test_clean.txt
