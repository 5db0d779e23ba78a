# shellcheck shell=bash
# Sourced in this folder by the recipe, by the scripts in rnnlm/, and by every job on a queue.
export PATH=${BUNA_BUILD:-$PWD/../../build}/bin:$PWD/utils:$PATH
export LC_ALL=C
