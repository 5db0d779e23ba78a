#!/usr/bin/env bash
# From speech to fewer word errors: flite speaks Bible verses, PocketSphinx decodes them to lattices
# with a trigram from IRSTLM, and Buna rescores those with weights tuned on the dev verses.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=${BUNA_BUILD:-$root/build}/bin:$PATH

model=
verses=50
dir=$root/egs/kjv-asr/exp
jobs=$(nproc)
# shellcheck disable=SC2034  # parse_options.sh prints it
help_message="Usage: $0 [options]
  --model DIR   the RNNLM (default: the demo's, which is trained if it is missing)
  --verses N    how many verses to speak for dev, and as many for test ($verses)
  --dir DIR     where the work goes; lattices that are there already are used again ($dir)
  --jobs N      decoders at a time ($jobs)"
# shellcheck source=utils/parse_options.sh
source "$root/utils/parse_options.sh"
[[ $# == 0 && $verses =~ ^[1-9][0-9]*$ && $jobs =~ ^[1-9][0-9]*$ ]] || option_error "$help_message"

command -v rnnlm-rescore >/dev/null || make -C "$root"
"$root/tools/install_packages.sh" asr
if [[ -z $model ]]; then
  model=$root/egs/kjv/exp/model
  [[ -f $model/final.raw ]] || "$root/egs/kjv/run.sh"
fi
model=$(realpath -e -- "$model")
sphinx=/usr/share/pocketsphinx/model/en-us
mkdir -p -- "$dir"
cd -- "$dir"

# logged FILE COMMAND...: keeps a talkative command's output in FILE, and shows its end on failure.
logged() {
  "${@:2}" >"$1" 2>&1 || {
    tail "$1" >&2
    echo "$0: $2 failed; see $PWD/$1" >&2
    return 1
  }
}

# The recogniser knows the training text's words that are in its dictionary.
build_recogniser() {
  "$root/egs/kjv/prepare_data.sh" data
  awk 'NR == FNR { for (i = 1; i <= NF; i++) seen[$i]; next }
       { word = $1; sub(/\(.*/, "", word) } word in seen' \
    data/train.txt $sphinx/cmudict-en-us.dict >data/lexicon.txt
  "$root/egs/kjv/make_trigram.sh" data
}

# choose_verses SET: prints `voice-set-line words...` for verses from all through the set that have
# 6 to 25 words, all known to the recogniser, and are not also in the training text.
choose_verses() {
  awk -v set="$1" -v wanted="$verses" '
    FILENAME ~ /lexicon/ { known[$1]; next }
    FILENAME ~ /train/ { trained[$0]; next }
    NF >= 6 && NF <= 25 && !($0 in trained) {
      for (i = 1; i <= NF; i++) if (!($i in known)) next
      line[++count] = FNR; text[count] = $0
    }
    END {
      split("awb kal16 rms slt", voices)
      if (wanted > count) wanted = count
      for (n = 0; n < wanted; n++) {
        i = 1 + int(n * count / wanted)
        printf "%s-%s-%04d %s\n", voices[1 + n % 4], set, line[i], text[i]
      }
    }' data/lexicon.txt data/train.txt "data/$1.txt"
}

# decode SET FOLDER: fills the folder with `text`, the speech, `lattices/` and the decoder's `best`.
decode() {
  local folder=$2 key words list pid pids=()
  rm -rf "$folder"
  mkdir -p "$folder"/{wav,lattices,jobs}
  choose_verses "$1" >"$folder/text"
  while read -r key words; do
    flite -voice "${key%%-*}" -t "$words" -o "$folder/wav/$key.wav"
  done <"$folder/text"
  cut -d' ' -f1 "$folder/text" | split -e -n "r/$jobs" - "$folder/jobs/"
  for list in "$folder"/jobs/*; do
    logged "$list.log" pocketsphinx_batch -hmm $sphinx/en-us -dict data/lexicon.txt \
      -lm data/lm.arpa -adcin yes -adchdr 44 -cepdir "$folder/wav" -cepext .wav -ctl "$list" \
      -hyp "$list.hyp" -outlatdir "$folder/lattices" -outlatfmt htk -outlatbeam 1e-8 &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
  # Its lines are `words... (key score)`; ours make an n-best list of one.
  sed -E 's/(.*)\((\S+) \S+\)$/\2-1 0 0 \1/' "$folder"/jobs/*.hyp >"$folder/best"
}

[[ -f data/lm.arpa ]] || build_recogniser
for set in dev test; do
  [[ ! -s $set-$verses/best ]] || continue
  echo "Speaking and decoding $verses $set verses" >&2
  decode $set "$set-$verses"
done

# rescore SET OPTION...: prints the error rates.
rescore() {
  rnnlm-rescore --print-args=false --old-lm=data/lm.arpa --input=slf --output=text \
    --reference="$1-$verses/text" "${@:2}" "$model" "$1-$verses/lattices" "$1-$verses/rescored.txt"
}

rescore dev --tune >"dev-$verses/report"
read -ra weights < <(tail -n 1 "dev-$verses/report")
rescore test "${weights[@]}" >"test-$verses/report"

echo "Tuned on dev: ${weights[*]}"
for set in dev test; do
  echo "$set"
  rnnlm-rescore --print-args=false --input=nbest --output=text --reference="$set-$verses/text" \
    "$model" "$set-$verses/best" /dev/null | sed -n 's/^before/  PocketSphinx  /p'
  sed -n 's/^after /  with the RNNLM/p; s/^oracle/  lattice oracle/p' \
    "$set-$verses/report"
done
