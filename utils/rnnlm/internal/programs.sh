# shellcheck shell=bash
# Source this to put Buna's programs first on the PATH, ahead of Kaldi's of the same names. They are
# those of the checkout or installed tree that this file is in, or else beside the PATH's
# rnnlm-recipe.

die() {
  echo "$0: $*" >&2
  exit 1
}

unset CDPATH
internal=$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")
buna_root=${internal%/*/*/*}
for programs in "${BUNA_BUILD:-$buna_root/build}/bin" "${buna_root%/share/buna}/bin" ""; do
  [[ ! -x $programs/rnnlm-recipe ]] || break
done
if [[ -z $programs ]]; then
  programs=$(command -v rnnlm-recipe) ||
    die "cannot find Buna's programs; run make in $buna_root, or put them on the PATH"
  programs=${programs%/*}
fi
# The launchers come last, so that a recipe's own run.pl wins.
PATH=$(realpath -- "$programs"):$PATH:$buna_root/utils
