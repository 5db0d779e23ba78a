#!/usr/bin/env bash
# Installs conda-forge's build of Kaldi, which the tests and benchmarks compare Buna with. Buna
# itself does not need it.
#
# Usage: tools/install_kaldi.sh [DIR]    The programs go to DIR/bin; DIR is build/kaldi by default.
set -euo pipefail

dir=$(realpath -m -- "${1:-$(dirname "$0")/../build/kaldi}")

if "$dir/bin/rnnlm-train" --help >/dev/null 2>&1; then
  exit 0
fi
# micromamba would delete an environment that is there.
if [[ -n ${1-} && -d $dir && -n $(ls -A -- "$dir") ]]; then
  echo "$0: $dir is not empty, and has no working Kaldi. Remove it, or give another folder." >&2
  exit 1
fi
if ! command -v micromamba >/dev/null; then
  echo "$0: micromamba is not on the PATH. Install it, or set KALDI_BIN to a folder that" \
    "holds Kaldi's programs." >&2
  exit 1
fi
micromamba create --quiet -y -p "$dir" -c conda-forge 'kaldi=5.5.1172=cpu_*_5' 'libblas=*=*openblas' \
  libopenblas=0.3.34
