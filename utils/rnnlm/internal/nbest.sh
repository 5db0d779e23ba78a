# shellcheck shell=bash
# What the two scripts that rescore n-best lists share. Source this in place of rescoring.sh.
# shellcheck disable=SC2034  # the backward script takes its lists as they are

N=10
inv_acwt=10
use_phi=false
keep_ali=true
stage=1
test=false
help_message+="
  --N COUNT                     paths for each utterance (10)
  --inv-acwt W                  acoustic costs are divided by this in choosing them (10)
  --use-phi true|false          read G.fst with exact backoff, not by its cheapest path (false)
  --keep-ali true|false         keep the alignments (true)
  --stage N                     start at: 1 to 5 the lists, 6 the RNNLM's costs, 7 their
                                interpolation, 8 the lattices (1)
  --test true|false             keep the old scores, to test all else (false)"
# shellcheck source=utils/rnnlm/internal/rescoring.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/rescoring.sh"

check_inputs "$@"
[[ $stage =~ ^-?[0-9]+$ ]] || die "--stage must be a whole number, not $stage"
require_kaldi lattice-to-nbest nbest-to-lattice

# rescore_lists DIRECTION ARGUMENTS...
rescore_lists() { rescore_and_score rescore_nbest rescore_nbest "$weight" "$stage" "$test" "$@"; }
