# shellcheck shell=bash
# What the three scripts that rescore whole lattices share. Source this in place of rescoring.sh.

weight=0.5
max_ngram_order=4
normalize=false
help_message+="
  --weight W                    the RNNLM's share of the language model score (0.5)
  --max-ngram-order N           histories that end in the same N-1 words share a state (4)
  --normalize true|false        use exact probabilities, which is slow (false)"
# shellcheck source=utils/rnnlm/internal/rescoring.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/rescoring.sh"

check_inputs "$weight" "$@"

# rescore_lattices FUNCTION OPTION...
rescore_lattices() {
  local reverse=false
  [[ $1 != backward_lattices ]] || reverse=true
  rnnlm-recipe check-model --reverse=$reverse -- "$lang/words.txt" "$dir"
  rescore_and_score rescorelm rescore "$1" "$weight" --max-ngram-order="$max_ngram_order" \
    --normalize-probs="$normalize" "${@:2}"
}
