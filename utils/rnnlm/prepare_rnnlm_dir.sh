#!/usr/bin/env bash
set -euo pipefail

cmd=run.pl
stage=0
sampling=true
words_per_split=5000000
unigram_factor=100.0
help_message="Makes DIR ready for train_rnnlm.sh.

Usage: $0 [options] TEXT CONFIG DIR
 e.g.: $0 data/text exp/rnnlm/config exp/rnnlm

  --cmd COMMAND           runs the job that estimates the sampling LM (run.pl)
  --stage N               start at: 0 checks, 1 config, 2 counts, 3 features, 4 splits, 5 network,
                          6 embedding, 7 sampling LM (0)
  --sampling true|false   train on a sample of the vocabulary at each step (true)
  --words-per-split N     the text that one job trains on (5000000)
  --unigram-factor F      higher gives a smaller sampling LM (100.0)"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "$(realpath -- "$0")")/internal/common.sh"

(($# == 3)) || usage_error
text=$1 config=$2 dir=$3
[[ $stage =~ ^-?[0-9]+$ ]] || die "--stage must be a whole number, not $stage"
[[ ! $text -ef $dir/text ]] || die "$dir/text is for the splits; move the text elsewhere"
# The files that a trained model needs are made here, so a run that fails leaves that model whole.
new=$dir/.buna-prepare
# Such a run has finished none of its stages.
[[ ! -s $new/stage ]] || ((stage <= $(<"$new/stage"))) || stage=$(<"$new/stage")
((stage <= 1)) || config=$dir/config
words=$config/words.txt
weights=$config/data_weights.txt
features=$config/features.txt

# visible_bytes FILE: all but a byte-order mark and white space.
visible_bytes() { LC_ALL=C sed '1s/^\xef\xbb\xbf//' <"$1" | LC_ALL=C tr -d '[:space:]'; }

# checksum FILE: however it was saved. A missing file counts as empty.
checksum() { { [[ ! -e $1 ]] || visible_bytes "$1"; } | cksum; }

# keep FILE NAME: a copy and not a link, since training writes the numbered models again.
keep() {
  cp -L -- "$dir/$1" "$new/kept"
  mv -T --backup=numbered -- "$new/kept" "$dir/$2"
}

# note_change FILE SUCCESSOR PART...: if SUCCESSOR is not what DIR/FILE last was, sets aside that
# file and those parts of an earlier model, which would be misread with it. The last checksum is
# stored, since the config may have been edited in place.
note_change() {
  local record=$dir/.${1##*/}.cksum present last next part
  present=$(checksum "$dir/$1") next=$(checksum "$2") last=$present
  [[ ! -s $record ]] || last=$(<"$record")
  if [[ $last != "$next" ]]; then
    [[ ! -e $dir/$1 || $present != "$last" ]] || ! $trained || keep "$1" "${1%.txt}.old.txt"
    for part in "${@:3}"; do
      [[ -e $dir/$part ]] || continue
      keep "$part" "${part/final/old}"
      rm -- "$dir/$part"
      echo "$0: $1 has changed, so the earlier $dir/$part is now ${part/final/old}" >&2
    done
  fi
  echo "$next" >"$new/record"
  mv -f -- "$new/record" "$record"
}

# take FILE...: each becomes the new one, or is removed if there is none.
take() {
  local file
  for file; do
    if [[ -e $new/$file ]]; then mv -f -- "$new/$file" "$dir/$file"; else rm -f -- "$dir/$file"; fi
  done
}

((stage > 0)) || rnnlm-recipe validate-config-dir -- "$text" "$config"
require_files "$words" "$config/oov.txt"
unknown=$(visible_bytes "$config/oov.txt")
encoding=(--vocab-file="$words" --data-weights-file="$weights" --unk-word="$unknown")
symbols=$(rnnlm-recipe get-special-symbol-opts --with-vocab-size <"$words")
trained=false
[[ ! -e $dir/final.raw ]] || trained=true
rm -rf -- "$new"
mkdir -p -- "$new/config" "$dir/config" "$dir/log"
echo "$stage" >"$new/stage"
made=()

if ((stage <= 1)); then
  for file in words.txt data_weights.txt oov.txt xconfig features.txt; do
    [[ ! $config/$file -ef $dir/config/$file ]] || continue
    [[ ! -e $config/$file ]] || cp -- "$config/$file" "$new/config/$file"
    made+=("config/$file")
  done
  rnnlm-recipe get-special-symbol-opts <"$words" >"$new/special_symbol_opts.txt"
  made+=(special_symbol_opts.txt)
fi

((stage > 2)) || rnnlm-recipe ensure-counts-present -- "$text"

if ((stage <= 3)); then
  if [[ -f $features ]]; then
    rnnlm-recipe get-unigram-probs "${encoding[@]}" -- "$text" >"$new/unigram_probs.txt"
    rnnlm-recipe get-word-features --unigram-probs="$new/unigram_probs.txt" --treat-as-bos='#0' \
      -- "$words" "$features" >"$new/word_feats.txt"
    made+=(unigram_probs.txt)
  fi
  made+=(word_feats.txt)
fi

note_change config/words.txt "$words" final.raw {word,feat}_embedding.final.mat
((stage > 3)) || note_change word_feats.txt "$new/word_feats.txt" feat_embedding.final.mat
take "${made[@]}"
rm -r -- "$new"

if ((stage <= 4)); then
  splits=$(rnnlm-recipe get-num-splits -- "$words_per_split" "$text" "$weights")
  rnnlm-recipe prepare-split-data "${encoding[@]}" --num-splits=$((splits < 0 ? 1 : splits)) \
    -- "$text" "$dir/text"
  echo $((splits < 0 ? -splits : 1)) >"$dir/text/info/num_repeats"
fi

if ((stage <= 6)); then
  network=0.raw
  ((stage <= 5)) || network=/dev/null
  embedding=word_embedding.0.mat
  shape=(--num-words="${symbols##*=}")
  if [[ -f $features ]]; then
    embedding=feat_embedding.0.mat
    read -ra shape < <(awk 'NF > 1 && count++ == 0 { constant = $2 == "constant" }
      END { print "--num-features=" count, "--constant-feature=" constant }' <"$features")
  fi
  (cd -- "$dir" && rnnlm-init --print-args=false "${shape[@]}" config/xconfig $network $embedding)
  mkdir -p -- "$dir/config/nnet"
  cp -f -- "$dir/config/xconfig" "$dir/config/nnet/xconfig"
  (cd -- "$dir" && rnnlm-info --print-args=false 0.raw) >"$dir/config/nnet/info.txt"
fi

if ((stage <= 7)); then
  splits=$(read_count "$dir/text/info/num_splits")
  if $sampling; then
    run_jobs "" "$dir/log/prepare_sampling_lm" sampling_lm "$dir" "$splits" "$symbols" "$unigram_factor"
  else
    rm -f -- "$dir/sampling.lm"
  fi
fi
echo "$0: $dir is ready for training"
