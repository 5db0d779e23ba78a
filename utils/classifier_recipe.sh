# shellcheck shell=bash
# What the classifiers' recipes share. A recipe sets $here and its own defaults, among them $net and
# $help_message, and then sources this, which reads the command line. Each net has conf/NET.xconfig,
# and nnet-train's options in conf/NET.conf.

: "${here:?}" "${net:?}" "${data=}"
PATH=${BUNA_BUILD:-$here/../../build}/bin:$PATH

dir=
epochs=
seed=0
use_gpu=optional
train_options=
help_message+="
  --epochs N    by default as in conf/NET.conf
  --seed N
  --dir DIR     where the models go, as DIR/model (default: exp/NET beside this script)
  --use-gpu yes|no|optional
  --train-options 'OPTIONS'   more options for nnet-train"
# shellcheck source=utils/parse_options.sh
source "$here/../../utils/parse_options.sh"
# shellcheck source=utils/replace.sh
source "$here/../../utils/replace.sh"
(($# == 0)) || option_error "unexpected argument $1; see --help"
[[ -f $here/conf/$net.xconfig ]] || option_error "there is no --net $net; see --help"
[[ -n $data ]] || option_error "give the data's folder with --data; see --help"
[[ ! -d $data/${here##*/} ]] || data=$data/${here##*/}
dir=${dir:-$here/exp/$net}

# Prints the path of a data file, which may be compressed.
data_file() {
  local suffix
  for suffix in "" .xz .gz .bz2 .zst; do
    [[ -f $data/$1$suffix ]] && printf '%s\n' "$data/$1$suffix" && return
  done
  option_error "$data has no $1"
}

# train_and_test TRAIN TEST [OPTION...]. The last model is tested, so TEST chooses nothing. An earlier
# model stays until the new one is finished.
train_and_test() {
  local more
  read -ra more <<<"$train_options"
  refuse_inputs_in "$dir/model" "$data" "$1" "$2"
  begin_afresh "$dir/model"
  nnet-train --config="$here/conf/$net.conf" --xconfig="$here/conf/$net.xconfig" --seed="$seed" \
    --use-gpu="$use_gpu" ${epochs:+"--epochs=$epochs"} --keep-epochs=1 "${@:3}" "${more[@]}" \
    -- "$1" "$dir/model.new" >&2
  put_in_place "$dir/model"
  nnet-predict --print-args=false --use-gpu="$use_gpu" --output=report --top-k="${top_k:-1}" \
    -- "$dir/model/final.model" "$2"
}
