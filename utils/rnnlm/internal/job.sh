#!/usr/bin/env bash
# job.sh FUNCTION ARGUMENTS...: the jobs that the scripts hand to $cmd. The last argument of a job
# in an array is its number. Commands within Kaldi's file names name no path of the user's: they run
# in the model's directory, or take paths from the environment.
# shellcheck disable=SC2016
set -euo pipefail
export LC_ALL=C
# shellcheck source=utils/rnnlm/internal/programs.sh
source "$(dirname -- "$0")/programs.sh"

# Training. SYMBOLS are the options for the special symbols and the vocabulary's size.

enter_experiment() {
  cd -- "$1"
  embedding=word_embedding
  [[ ! -f word_feats.txt ]] || embedding=feat_embedding
}

# DIR SPLITS SYMBOLS UNIGRAM_FACTOR
sampling_lm() {
  local splits=$2 symbols
  read -ra symbols <<<"$3"
  enter_experiment "$1"
  rnnlm-get-sampling-lm "${symbols[@]}" --unigram-factor="$4" --counts-megabytes=64 \
    --temp-dir=. "seq -f text/%.0f.txt $splits | xargs cat |" sampling.lm
}

# DIR ITERATION JOBS SPLITS_DONE SPLITS REPEATS RATE EGS_OPTIONS TRAINING_OPTION... N
train() {
  local x=$2 jobs=$3 done=$4 splits=$5 repeats=$6 rate=$7 egs_options=$8 n=${*: -1}
  local options=("${@:9:$#-9}") next=$((x + 1)) lm='' text
  enter_experiment "$1"
  ((jobs == 1)) || next+=.$n
  [[ ! -f word_feats.txt ]] || options+=(--read-sparse-word-features=word_feats.txt)
  [[ ! -f sampling.lm ]] || lm=sampling.lm
  text=text/$(((done + n - 1) % splits + 1)).txt
  ((repeats == 1)) || text="'seq $repeats | sed \"s,.*,$text,\" | xargs cat |'"
  rnnlm-train "${options[@]}" --write-metrics="metrics/train.$x.$n.json" \
    --read-rnnlm="rnnlm-copy --learning-rate=$rate $x.raw - |" --write-rnnlm="$next.raw" \
    --read-embedding="$embedding.$x.mat" --write-embedding="$embedding.$next.mat" \
    "ark,bg:rnnlm-get-egs --srand=$done $egs_options $lm $text ark:- |"
}

# DIR MODEL JOBS
average() {
  local x=$2 networks=() embeddings=() n
  enter_experiment "$1"
  for ((n = 1; n <= $3; ++n)); do
    networks+=("$x.$n.raw")
    embeddings+=("$embedding.$x.$n.mat")
  done
  rnnlm-average "${embeddings[@]}" "$embedding.$x.mat"
  rnnlm-average "${networks[@]}" "$x.raw"
  rm "${networks[@]}" "${embeddings[@]}"
}

# DIR MODEL SYMBOLS USE_GPU
evaluate() {
  local x=$2 table
  enter_experiment "$1"
  table=$embedding.$x.mat
  [[ ! -f word_feats.txt ]] || table="rnnlm-get-word-embedding word_feats.txt $table - |"
  rnnlm-compute-prob --use-gpu="$4" --write-metrics="metrics/dev.$x.json" "$x.raw" "$table" \
    "ark:rnnlm-get-egs $3 text/dev.txt ark:- |"
}

# Rescoring. These take OLD_LM DIR IN OUT, then arguments of their own, then N. OUT is a folder
# within the user's, which gets its files when all jobs have succeeded.

begin_rescoring() {
  export old_lm=$1 model=$2
  in=$3 out=$4 n=${*: -1}
  archives=$out/archives.$n
  table=$model/word_embedding.final.mat
  [[ -f $table ]] ||
    table='rnnlm-get-word-embedding "$model/word_feats.txt" "$model/feat_embedding.final.mat" - |'
  local text
  text=$(rnnlm-recipe get-special-symbol-opts <"$model/config/words.txt")
  read -ra symbols <<<"$text"
}

read_lattices() { gunzip -c <"$in/lat.$n.gz"; }

# write_lattices COMMAND...: the archive takes its name only if all of the command has succeeded.
write_lattices() {
  trap 'rm -f -- "$out/.lat.$n.gz.tmp"' EXIT
  "$@" | gzip -c >"$out/.lat.$n.gz.tmp"
  mv -- "$out/.lat.$n.gz.tmp" "$out/lat.$n.gz"
}

# SCALE: a filter. Inverting and projecting on the input works in every release of OpenFst.
add_old_lm() {
  if [[ $old_lm == *.carpa ]]; then
    lattice-lmrescore-const-arpa --lm-scale="$1" ark:- "$old_lm" ark:-
  else
    lattice-lmrescore --lm-scale="$1" ark:- \
      'fstinvert "$old_lm" | fstproject | fstarcsort --sort_type=ilabel |' ark:-
  fi
}

# WEIGHT OPTION...: a filter.
add_rnnlm() {
  lattice-lmrescore-kaldi-rnnlm "${symbols[@]}" --lm-scale="$1" "${@:2}" "$table" \
    "$model/final.raw" ark:- ark,t:-
}

pruned_lattices() {
  local const_arpa=false
  [[ $old_lm != *.carpa ]] || const_arpa=true
  read_lattices | lattice-lmrescore-kaldi-rnnlm-pruned "${symbols[@]}" --lm-scale="$1" "${@:2}" \
    --use-const-arpa=$const_arpa "$old_lm" "$table" "$model/final.raw" ark:- ark,t:-
}

forward_lattices() { read_lattices | add_old_lm "-$1" | add_rnnlm "$@"; }

backward_lattices() {
  read_lattices | add_old_lm "-$1" | lattice-reverse ark:- ark:- | add_rnnlm "$@" |
    lattice-reverse ark:- ark,t:-
}

# ... FUNCTION WEIGHT OPTION... N, where FUNCTION is one of the three above.
rescore() {
  begin_rescoring "$@"
  write_lattices "${@:5:$#-5}"
}

# combine EXPRESSION TABLE...: for each key of the first of some tables of costs in the current
# directory, prints the key and an awk expression in c[1], c[2], ..., its cost in each table.
combine() {
  awk 'FNR == 1 { ++table }
    { cost[table, $1] = $2; if (table == 1) keys[++count] = $1 }
    END {
      for (k = 1; k <= count; ++k) {
        for (t = 1; t < ARGC; ++t) {
          if (!((t, keys[k]) in cost)) { print "ERROR: " ARGV[t] " lacks " keys[k] >"/dev/stderr"; exit 1 }
          c[t] = cost[t, keys[k]]
        }
        printf "%s %.8g\n", keys[k], '"$1"'
      }
    }' "${@:2}"
}

# WORDS COUNT INV_ACWT PHI KEEP_ALI: the tables of the best paths, with and without the old LM.
list_best_paths() {
  local words=$1 phi=$4 scale
  scale=$(awk -v inverse="$3" 'BEGIN { print 1 / inverse }')
  read_lattices | lattice-to-nbest --n="$2" --acoustic-scale="$scale" ark:- ark:- |
    if $5; then cat; else lattice-rmali ark:- ark:-; fi >nbest
  nbest-to-linear ark:nbest ark,t:ali ark,t:words ark,t:lmwt.withlm ark,t:acwt
  if [[ -z $phi ]]; then
    add_old_lm -1 <nbest
  else
    lattice-scale --lm-scale=-1 ark:nbest ark:- |
      lattice-compose --phi-label="$phi" ark:- "$old_lm" ark:- |
      lattice-scale --lm-scale=-1 ark:- ark:-
  fi | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:lmwt.nolm
  rm nbest
  combine 'c[1] - c[2]' lmwt.withlm lmwt.nolm >lmwt.lmonly
  awk 'NR == FNR { word[$2 + 0] = $1; next }
    { for (i = 2; i <= NF; ++i) {
        if (!($i in word)) { print "ERROR: " ARGV[1] " has no word " $i >"/dev/stderr"; exit 1 }
        $i = word[$i]
      }
      print $0 " " }' "$words" words >words_text
}

# ... WEIGHT STAGE TEST DIRECTION, then list_best_paths' arguments if DIRECTION is forward, then N
rescore_nbest() {
  local weight=$5 stage=$6 test=$7 costs=lmwt.rnn reverse=false
  begin_rescoring "$@"
  # A later stage goes on from the lists of a run that failed, or else of the last one.
  if ((stage <= 5)); then
    rm -rf -- "$archives"
  elif [[ ! -e $archives/words_text && -d $out/../archives.$n ]]; then
    cp -rLT -- "$out/../archives.$n" "$archives"
  fi
  mkdir -p -- "$archives"
  cd -- "$archives"
  if [[ $8 == backward ]]; then
    costs=lmwt.rnn_bi reverse=true
    ((stage > 5)) || cp -- "$in/archives.$n"/{ali,words,words_text,acwt,lmwt.{withlm,lmonly,nolm}} .
  elif ((stage <= 5)); then
    list_best_paths "${@:9:5}"
  fi
  if ((stage <= 6)) && $test; then
    cp lmwt.lmonly lmwt.rnn
  elif ((stage <= 6)); then
    rnnlm-recipe compute-sentence-scores --reverse=$reverse "$model" temp words_text lmwt.rnn
  fi
  if ((stage <= 7)); then
    ! $reverse || combine '(c[1] + c[2]) / 2' lmwt.rnn "$in/archives.$n/lmwt.rnn" >$costs
    ! $test || costs=lmwt.lmonly
    combine "c[1] + $weight * c[2] + (1 - $weight) * c[3]" lmwt.nolm $costs lmwt.lmonly \
      >"lmwt.interp.$weight"
  fi
  write_lattices join_best_paths "lmwt.interp.$weight"
}

join_best_paths() {
  linear-to-nbest ark:ali ark:words "ark:$1" ark:acwt ark:- | nbest-to-lattice ark:- ark:-
}

"$@"
