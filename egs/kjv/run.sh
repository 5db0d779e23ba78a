#!/usr/bin/env bash
# Trains a language model on the King James Bible, or on your own text, and evaluates it.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

text=
dir=
time_limit=300
use_gpu=optional
resume=false
help_message="Usage: $0 [--text FILE] [--dir DIR] [--time-limit SECONDS] [--use-gpu yes|no|optional]

  --text FILE   your own text, a sentence a line, plain or compressed; a twentieth is kept for testing
  --dir DIR     where the model goes, as DIR/model (default: exp, or exp/text, beside this script)
  --resume true go on with a run that was stopped"
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$here/../../utils/replace.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"

read_text() {
  case $text in
    *.gz) gzip -dc ;;
    *.bz2) bzip2 -dc ;;
    *.xz) xz -dc ;;
    *.zst) zstd -dc ;;
    *) cat ;;
  esac <"$text"
}

# Test lines are left blank in the training text, so that errors give the user's line numbers.
split_text() {
  local file
  for file in "$data"/{train,test}.txt{,.new} "$dir/examples.txt"; do
    [[ ! $text -ef $file ]] || option_error "$text would be overwritten; choose another --dir"
  done
  refuse_inputs_in "$dir/model" "$text"
  mkdir -p -- "$data"
  read_text | (cd -- "$data" && LC_ALL=C awk '
    { held = /[^ \t\r]/ && ++sentences % 20 == 10 }
    { print (held ? "" : $0) > "train.txt.new"; print (held ? $0 : "") > "test.txt.new" }
    END { exit sentences < 10 }') || option_error "cannot use $text; it needs at least ten lines"
  for file in "$data"/{train,test}.txt; do mv -f -- "$file.new" "$file"; done
}

dev_option=()
if [[ -z $text ]]; then
  dir=${dir:-$here/exp}
  data=$here/data
  "$here/prepare_data.sh" "$data"
  dev_option=(--dev="$data/dev.txt")
else
  dir=${dir:-$here/exp/text}
  data=$dir/data
  split_text
fi

$resume || begin_afresh "$dir/model"
rnnlm-fit --print-args=false --resume --use-gpu="$use_gpu" --time-limit="$time_limit" \
  "${dev_option[@]}" -- "$data/train.txt" "$dir/model.new"
put_in_place "$dir/model"

score() { rnnlm-score --print-args=false --use-gpu="$use_gpu" "$@"; }

echo "On the test text:"
score --summary -- "$dir/model" "$data/test.txt"

echo "Log-probabilities of how three test sentences begin, and of the same words backwards:"
LC_ALL=C awk '{ sub(/\r$/, ""); gsub(/<\/?s>/, "") } NF > 0 && shown++ < 3 {
  NF = NF > 12 ? 12 : NF; $1 = $1; print
  for (i = NF; i > 0; --i) printf "%s%s", $i, (i > 1 ? " " : "\n")
}' <"$data/test.txt" >"$dir/examples.txt"
score -- "$dir/model" "$dir/examples.txt" | paste -- - "$dir/examples.txt"

printf 'Score your own sentences with:\n  %q %q FILE\n' "$(realpath "$(command -v rnnlm-score)")" "$dir/model"
