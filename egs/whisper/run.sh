#!/usr/bin/env bash
# Teaches Whisper a domain from documents: from audio and text to a table of word error rates.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

data=
audio=
reference=
text=
boost=
whisper=openai/whisper-tiny
language=en
time_limit=300
model=
dir=$root/egs/whisper/exp
python=
# shellcheck disable=SC2034  # parse_options.sh prints it
help_message="Usage: $0 --audio DIR --reference FILE --text PATH [options]
  --audio PATH       a folder or a tar file of clips, of up to 30 seconds each
  --reference FILE   lines \`key text\`, where a key is a clip's name without its extension
  --text PATH        a document to learn from, or a folder of them
  --data DIR         in place of those three: it has clips.tar, clips.ref and text.txt
  --boost FILE       phrases to favour (default: the references' rare words, among ten times as many others)
  --whisper NAME     on the hub, or a folder ($whisper)
  --language CODE    ($language)
  --time-limit N     seconds of training ($time_limit)
  --model DIR        use this model, and train none
  --dir DIR          where the work goes ($dir)
  --python FILE      a Python with buna[whisper] (default: one is set up in DIR)"
# shellcheck source=utils/parse_options.sh
source "$root/utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$root/utils/replace.sh"
# shellcheck source=egs/common.sh
source "$root/egs/common.sh"
if [[ -n $data ]]; then
  audio=${audio:-$data/clips.tar}
  reference=${reference:-$(require_in "$data" clips.ref)}
  text=${text:-$(require_in "$data" text.txt)}
fi
[[ $# == 0 && -n $audio && -n $reference && -n $text ]] || option_error "$help_message"

mkdir -p -- "$dir"
list_clips "$audio" "$dir"
[[ -n $python ]] || python=$(python_with "$dir/venv" whisper)
PATH=$(dirname "$(command -v "$python")"):$PATH

if [[ -z $model ]]; then
  model=$dir/model
  refuse_inputs_in "$model" "$audio" "$reference" "$text" ${boost:+"$boost"}
  begin_afresh "$model"
  rnnlm-fit --print-args=false --prose --preset=small --time-limit="$time_limit" \
    -- "$text" "$model.new"
  put_in_place "$model"
fi

rare_words() { "$python" "$root/egs/whisper/rare_words.py" --text="$text" --reference="$reference" "$@"; }
if [[ -z $boost ]]; then
  boost=$dir/rare_words.txt
  rare_words >"$boost"
fi

declare -A seconds
# recognise NAME [OPTION...]: writes $dir/NAME.
recognise() {
  local start=$SECONDS
  echo "Recognising ${#clips[@]} clips for $dir/$1" >&2
  buna-whisper --whisper="$whisper" --language="$language" "${@:2}" "${clips[@]}" >"$dir/$1"
  seconds[$1]=$((SECONDS - start))
}

# rescore NAME [OPTION...]
rescore() {
  local start=$SECONDS
  rnnlm-rescore --print-args=false --input=jsonl "${@:2}" -- "$model" "$dir/lists.jsonl" "$dir/$1"
  seconds[$1]=$((SECONDS - start + ${seconds[lists.jsonl]}))
}

recognise lists.jsonl --output=jsonl
rescore first.txt --weight=0
rescore rescored.txt
rescore rescored_boosted.txt --boost="$boost"
recognise plain.txt --output=text
recognise fused.txt --model="$model"
recognise fused_boosted.txt --model="$model" --boost="$boost"

# row TITLE NAME [BEFORE]
row() {
  local change=
  (($# < 3)) || change=$(error_change "$reference" "$dir/$3" "$dir/$2")
  echo "| $1 | $(error_rate "$reference" "$dir/$2") | $change |" \
    "$(rare_words --missed-by="$dir/$2") | ${seconds[$2]} |"
}

echo "| | Word errors, % | Change (95% interval) | Rare words missed | Seconds |"
echo "|---|--:|--:|--:|--:|"
row "Whisper's first of ten" first.txt
row "Rescored" rescored.txt first.txt
row "Rescored and boosted" rescored_boosted.txt rescored.txt
row "Whisper at beam 5" plain.txt
row "Fused" fused.txt plain.txt
row "Fused and boosted" fused_boosted.txt fused.txt
