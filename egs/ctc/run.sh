#!/usr/bin/env bash
# A CTC recogniser with three language models: flite speaks Bible verses, wav2vec 2.0 turns them to
# logits, and pyctcdecode decodes those with none, with a trigram from IRSTLM, and with Buna.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

model=
acoustic_model=facebook/wav2vec2-base-960h
dev_verses=30
test_verses=80
dir=$root/egs/ctc/exp
python=
torch_python=
# shellcheck disable=SC2034  # parse_options.sh prints it
help_message="Usage: $0 [options]
  --model DIR            the RNNLM (default: the demo's, which is trained if it is missing)
  --acoustic-model NAME  an English CTC model over letters, on the hub ($acoustic_model)
  --dev-verses N         how many verses to tune on ($dev_verses)
  --test-verses N        how many to test on ($test_verses)
  --dir DIR              where the work goes; logits that are there are used again ($dir)
  --python FILE          a Python with buna, pyctcdecode and kenlm (default: one is set up in DIR)
  --torch-python FILE    a Python with torch and transformers (default: one is set up in DIR)"
# shellcheck source=utils/parse_options.sh
source "$root/utils/parse_options.sh"
[[ $# == 0 && $dev_verses,$test_verses =~ ^[1-9][0-9]*,[1-9][0-9]*$ ]] ||
  option_error "$help_message"

"$root/tools/install_packages.sh" asr
if [[ -z $model ]]; then
  model=$root/egs/kjv/exp/model
  [[ -f $model/final.raw ]] || make -C "$root" demo
fi
mkdir -p -- "$dir"
dir=$(realpath -- "$dir")

# python_with NAME PACKAGE...: prints the interpreter of a virtual environment that has them.
python_with() {
  local venv=$dir/$1
  if [[ ! -f $venv/complete ]]; then
    "$root/tools/install_packages.sh" build python &&
      /usr/bin/python3 -m venv "$venv" &&
      "$venv/bin/pip" install "${@:2}" &&
      touch "$venv/complete" || return
  fi >&2
  echo "$venv/bin/python"
}

if [[ ! -f $dir/data/lm.arpa ]]; then
  "$root/egs/kjv/prepare_data.sh" "$dir/data"
  "$root/egs/kjv/make_trigram.sh" "$dir/data"
fi

logits=$dir/logits/${acoustic_model//\//_}-$dev_verses-$test_verses
if [[ ! -f $logits/test.txt ]]; then
  [[ -n $torch_python ]] || torch_python=$(python_with torch-venv torch transformers)
  "$torch_python" "$root/egs/ctc/recognise.py" --dev "$dev_verses" --test "$test_verses" -- \
    "$acoustic_model" "$dir/data" "$logits"
fi

# ufal-kenlm is KenLM's own module, ready built.
[[ -n $python ]] || python=$(python_with venv "${root}[pyctcdecode]" ufal-kenlm)
"$python" "$root/egs/ctc/decode.py" -- "$logits" "$dir/data/lm.arpa" "$model"
