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
words=$dir/config/words.txt
weights=$dir/config/data_weights.txt
features=$dir/config/features.txt

# write FILE STEP ARGUMENTS...: the file takes its name only if the step succeeds.
write() {
  rnnlm-recipe "${@:2}" >"$1.tmp" || { rm -f -- "$1.tmp" && exit 1; }
  mv -f -- "$1.tmp" "$1"
}

# visible_bytes FILE: all but a byte-order mark and white space.
visible_bytes() { LC_ALL=C sed '1s/^\xef\xbb\xbf//' <"$1" | LC_ALL=C tr -d '[:space:]'; }

# checksum FILE: of DIR/FILE, however it was saved. A missing file counts as empty.
checksum() { { [[ ! -e $dir/$1 ]] || visible_bytes "$dir/$1"; } | cksum; }

# note_change FILE PART...: if DIR/FILE is not what it last was, sets aside those parts of an earlier
# model, which would be misread with it. The last checksum is stored, since the config may have
# been edited in place.
note_change() {
  local record=$dir/.${1##*/}.cksum now part
  now=$(checksum "$1")
  if [[ -s $record && $(<"$record") != "$now" ]]; then
    for part in "${@:2}"; do
      [[ -e $dir/$part ]] || continue
      mv --backup=numbered -- "$dir/$part" "$dir/${part/final/old}"
      echo "$0: $1 has changed, so the earlier $dir/$part is now ${part/final/old}" >&2
    done
  fi
  echo "$now" >"$record"
}

((stage > 0)) || rnnlm-recipe validate-config-dir -- "$text" "$config"

# For a model that was made before there were such records.
if [[ -e $dir/final.raw && ! -e $dir/.words.txt.cksum ]]; then
  note_change config/words.txt
  note_change word_feats.txt
fi

if ((stage <= 1)); then
  mkdir -p -- "$dir/config" "$dir/log"
  for file in words.txt data_weights.txt oov.txt xconfig features.txt; do
    [[ ! $config/$file -ef $dir/config/$file ]] || continue
    rm -f -- "$dir/config/$file"
    [[ ! -e $config/$file ]] || cp -- "$config/$file" "$dir/config/$file"
  done
  write "$dir/special_symbol_opts.txt" get-special-symbol-opts <"$words"
fi
require_files "$words" "$dir/config/oov.txt"
note_change config/words.txt final.raw {word,feat}_embedding.final.mat
unknown=$(visible_bytes "$dir/config/oov.txt")
encoding=(--vocab-file="$words" --data-weights-file="$weights" --unk-word="$unknown")
symbols=$(rnnlm-recipe get-special-symbol-opts --with-vocab-size <"$words")

((stage > 2)) || rnnlm-recipe ensure-counts-present -- "$text"

if ((stage <= 3)); then
  rm -f -- "$dir/word_feats.txt"
  if [[ -f $features ]]; then
    write "$dir/unigram_probs.txt" get-unigram-probs "${encoding[@]}" -- "$text"
    write "$dir/word_feats.txt" get-word-features --unigram-probs="$dir/unigram_probs.txt" \
      --treat-as-bos='#0' -- "$words" "$features"
  fi
  note_change word_feats.txt feat_embedding.final.mat
fi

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
  rm -f -- "$dir/sampling.lm"
  splits=$(read_count "$dir/text/info/num_splits")
  ! $sampling ||
    run_jobs "" "$dir/log/prepare_sampling_lm" sampling_lm "$dir" "$splits" "$symbols" "$unigram_factor"
fi
echo "$0: $dir is ready for training"
