#!/usr/bin/env bash
# The RNNLM stage of a Kaldi recipe, on the King James Bible. It trains with Kaldi's learner and rates;
# run.sh does the same job in one command, and gets a better model sooner.
set -euo pipefail
cd "$(dirname "$0")"

stage=0
train_stage=-10
data=data
dir=exp/kaldi_style
embedding_dim=256
num_epochs=10
num_jobs_final=2
words_per_split=200000
use_gpu=
help_message="Usage: $0 [options]        Paths are relative to this script's folder.

  --stage N             start at: 0 text, 1 config, 2 preparation, 3 training, 4 evaluation (0)
  --train-stage N       the iteration that training starts at
  --data DIR            holds train.txt, dev.txt and test.txt; if it has none, the Bible's go there (data)
  --dir DIR             for the model (exp/kaldi_style)
  --embedding-dim N     also the LSTM's size; a multiple of 4 (256)
  --num-epochs N        passes over the text (10)
  --num-jobs-final N    jobs side by side at the end of training (2)
  --words-per-split N   the text of one job (200000)
  --use-gpu yes|no|optional   by default, as train_rnnlm.sh chooses"
# shellcheck source=egs/kjv/cmd.sh
source ./cmd.sh
# shellcheck source=egs/kjv/path.sh
source ./path.sh
# shellcheck source=utils/parse_options.sh
source utils/parse_options.sh
(($# == 0)) || option_error "unexpected argument $1; see --help"

text=$dir/source_text
config=$dir/source_config # apart from that of an earlier model, until preparation succeeds

if ((stage <= 0)); then
  [[ -e $data/train.txt || -e $data/dev.txt || -e $data/test.txt ]] || ./prepare_data.sh "$data"
  mkdir -p -- "$text"
  cp -- "$data/train.txt" "$data/dev.txt" "$text"
fi

if ((stage <= 1)); then
  mkdir -p -- "$config"
  # A speech recipe copies data/lang/words.txt instead, and appends <brk>.
  rnnlm/ensure_counts_present.sh "$text"
  awk 'BEGIN { print "<eps> 0\n<s> 1\n</s> 2\n<brk> 3\n<unk> 4"; id = 5 }
    $1 != "</s>" && $1 != "<unk>" { print $1, id++ }' <"$text/train.counts" >"$config/words.txt"
  echo '<unk>' >"$config/oov.txt"
  echo 'train 1 1.0' >"$config/data_weights.txt"

  rnnlm/get_unigram_probs.py --vocab-file="$config/words.txt" --unk-word='<unk>' \
    --data-weights-file="$config/data_weights.txt" "$text" >"$config/unigram_probs.txt"
  rnnlm/choose_features.py --unigram-probs="$config/unigram_probs.txt" \
    --use-constant-feature=true --special-words='<s>,</s>,<brk>,<unk>' \
    "$config/words.txt" >"$config/features.txt"

  projection=$((embedding_dim / 4))
  cat >"$config/xconfig" <<EOF
input dim=$embedding_dim name=input
relu-renorm-layer name=tdnn1 dim=$embedding_dim input=Append(0, IfDefined(-1))
fast-lstmp-layer name=lstm1 cell-dim=$embedding_dim recurrent-projection-dim=$projection non-recurrent-projection-dim=$projection
relu-renorm-layer name=tdnn2 dim=$embedding_dim input=Append(0, IfDefined(-2))
output-layer name=output include-log-softmax=false dim=$embedding_dim
EOF
  rnnlm/validate_config_dir.sh "$text" "$config"
fi

if ((stage <= 2)); then
  rnnlm/prepare_rnnlm_dir.sh --cmd "$train_cmd" --words-per-split "$words_per_split" \
    "$text" "$config" "$dir"
fi

if ((stage <= 3)); then
  rnnlm/train_rnnlm.sh --cmd "$train_cmd" --stage "$train_stage" --use-gpu "$use_gpu" \
    --num-epochs "$num_epochs" --num-jobs-final "$num_jobs_final" "$dir"
fi

if ((stage <= 4)); then
  cat -- "$dir/report.txt"
  echo "On the test text:"
  rnnlm-score --print-args=false --summary -- "$dir" "$data/test.txt"
fi
