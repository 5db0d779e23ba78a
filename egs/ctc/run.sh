#!/usr/bin/env bash
# A CTC recogniser on real speech: wav2vec 2.0 turns clips to logits, and pyctcdecode decodes those
# with no language model, with a trigram from IRSTLM, and with Buna.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

data=
model=
arpa=
epochs=0.5
boost=
acoustic_model=facebook/wav2vec2-base-960h
dir=$root/egs/ctc/exp
python=
# shellcheck disable=SC2034  # parse_options.sh prints it
help_message="Usage: $0 --data DIR [options]
  --data DIR             has clips.tar, clips.ref with lines \`key words\`, and train.txt
  --model DIR            use this model, and train none
  --epochs N             of training ($epochs)
  --arpa FILE            use this plain ARPA file, and make no trigram
  --boost FILE           phrases to favour, for a further row
  --acoustic-model NAME  a CTC model over letters, on the hub ($acoustic_model)
  --dir DIR              where the work goes ($dir)
  --python FILE          a Python with buna[whisper,pyctcdecode] and kenlm (default: one is set up in DIR)"
# shellcheck source=utils/parse_options.sh
source "$root/utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$root/utils/replace.sh"
# shellcheck source=egs/common.sh
source "$root/egs/common.sh"
[[ $# == 0 && -n $data ]] || option_error "$help_message"

reference=$(require_in "$data" clips.ref)
mkdir -p -- "$dir"
list_clips "$data/clips.tar" "$dir"
# ufal-kenlm is KenLM's own module, ready built.
[[ -n $python ]] || python=$(python_with "$dir/venv" whisper,pyctcdecode ufal-kenlm)
PATH=$(dirname "$(command -v "$python")"):$PATH

if [[ -z $model ]]; then
  text=$(require_in "$data" train.txt)
  model=$dir/model
  refuse_inputs_in "$model" "$data" ${arpa:+"$arpa"} ${boost:+"$boost"}
  begin_afresh "$model"
  rnnlm-fit --print-args=false --preset=small --epochs="$epochs" -- "$text" "$model.new"
  put_in_place "$model"
fi
if [[ -z $arpa ]]; then
  text=$(require_in "$data" train.txt)
  "$root/tools/install_packages.sh" asr
  refuse_inputs_in "$dir/trigram" "$data"
  mkdir -p -- "$dir/trigram"
  as_text "$text" | grep . >"$dir/trigram/train.txt"
  "$root/egs/kjv/make_trigram.sh" "$dir/trigram"
  arpa=$dir/trigram/lm.arpa
fi

"$python" "$root/egs/ctc/recognise.py" -- "$acoustic_model" "$dir" "${clips[@]}"
as_text "$reference" >"$dir/reference.txt"
"$python" "$root/egs/ctc/decode.py" ${boost:+--boost="$boost"} -- "$dir" "$arpa" "$model" >"$dir/runs"

echo "| Language model | alpha, beta of each half | Word errors, % | Against the trigram (95% interval) | CPU seconds |"
echo "|---|---|--:|--:|--:|"
while IFS=$'\t' read -r name weights seconds; do
  change=
  [[ $name == trigram ]] || change=$(error_change "$reference" "$dir/trigram.txt" "$dir/$name.txt")
  echo "| $name | $weights | $(error_rate "$reference" "$dir/$name.txt") | $change | $seconds |"
done <"$dir/runs"
