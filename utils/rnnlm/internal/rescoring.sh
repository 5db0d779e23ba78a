# shellcheck shell=bash
# What the rescoring scripts share. Source this in place of common.sh.

cmd=run.pl
skip_scoring=false
help_message+="
  --cmd COMMAND                 runs the jobs (run.pl)
  --skip-scoring true|false     do not run local/score.sh afterwards (false)"
# shellcheck source=utils/rnnlm/internal/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"

# check_inputs WEIGHT LANG DIR DATA IN OUT: sets the variables of those names.
check_inputs() {
  (($# == 6)) || usage_error
  weight=$1 lang=$2 dir=$3 data=$4 in=$5 out=$6 old_lm=
  [[ $weight =~ ^(0\.?|0?\.[0-9]+|1(\.0*)?)$ ]] ||
    die "the weight must be a decimal number from 0 to 1, not $weight"
  require_files "$lang/words.txt" "$dir/final.raw" "$dir/config/words.txt"
  [[ ! $in -ef $out ]] || die "the output would overwrite the lattices in $in"
  job_count=$(read_count "$in/num_jobs")
  local n
  for ((n = 1; n <= job_count; ++n)); do
    require_files "$in/lat.$n.gz"
    [[ ! $(dirname -- "$(realpath -- "$in/lat.$n.gz")") -ef $out ]] ||
      die "the output would overwrite the lattices that $in/lat.$n.gz leads to"
  done
  $skip_scoring || [[ -x local/score.sh ]] ||
    die "cannot run local/score.sh; give --skip-scoring true to do without it"
}

# choose_old_lm NAME...: the first of these that LANG has.
choose_old_lm() {
  local name
  for name; do
    old_lm=$(realpath -- "$lang")/$name
    [[ ! -f $old_lm ]] || return 0
  done
  die "$lang has none of these: $*"
}

require_kaldi() {
  local program
  for program; do
    command -v "$program" >/dev/null ||
      die "this script needs Kaldi's $program on the PATH; lmrescore_pruned.sh and rnnlm-rescore need no Kaldi"
  done
}

# Replaces an earlier run's results. Without num_jobs, a mixture cannot pass for one run's.
take_results() {
  local n table old
  for ((n = 1; n <= job_count; ++n)); do require_files "$unfinished/lat.$n.gz"; done
  rm -f -- "$out/num_jobs"
  for ((n = 1; n <= job_count; ++n)); do
    mv -f -- "$unfinished/lat.$n.gz" "$out"
    for table in "$unfinished/archives.$n"/{,temp/}*; do
      [[ -f $table ]] || continue
      mkdir -p -- "$out/$(dirname -- "${table#"$unfinished"/}")"
      mv -f -- "$table" "$out/${table#"$unfinished"/}"
    done
  done
  for old in "$out"/lat.*.gz; do
    [[ ! $old =~ \.([1-9][0-9]*)\.gz$ ]] || ((BASH_REMATCH[1] <= job_count)) || rm -- "$old"
  done
  echo "$job_count" >"$out/num_jobs"
  rm -r -- "$unfinished"
}

# rescore_and_score LOG FUNCTION ARGUMENTS...
rescore_and_score() {
  unfinished=$out/.unfinished # where the jobs write
  mkdir -p -- "$out/log" "$unfinished"
  rm -f -- "$unfinished"/lat.*.gz
  run_jobs "$job_count" "$out/log/$1" "$2" "$old_lm" \
    "$(realpath -- "$dir")" "$(realpath -- "$in")" "$(realpath -- "$unfinished")" "${@:3}"
  take_results
  $skip_scoring || local/score.sh --cmd "$cmd" "$data" "$lang" "$out"
}
