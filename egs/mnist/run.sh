#!/usr/bin/env bash
# MNIST's digits, or Fashion-MNIST's clothes.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
net=mlp
fashion=/usr/share/datasets/fashion-mnist
data=$fashion
help_message="Usage: $0 [--data DIR] [--net mlp|tuned] [--epochs N]

  --data DIR    has {train,t10k}-{images-idx3,labels-idx1}-ubyte, plain or compressed (default: those
                of Debian's dataset-fashion-mnist)
  --net NET     mlp is CNTK's sample; tuned is wider, with ReLUs and dropout"
# shellcheck source=utils/classifier_recipe.sh
source "$here/../../utils/classifier_recipe.sh"

[[ $data != "$fashion" ]] || "$here/../../tools/install_packages.sh" fashion >&2
train=$(data_file train-images-idx3-ubyte)
test=$(data_file t10k-images-idx3-ubyte)
train_and_test "$train" "$test" --format=idx
