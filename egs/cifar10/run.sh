#!/usr/bin/env bash
# CIFAR-10's small photographs, with the networks of CNTK's samples.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
net=resnet
top_k=5
help_message="Usage: $0 --data DIR [--net resnet|resnet-sgd|squared-error] [--epochs N]

  --data DIR    has train_map.txt and test_map.txt (lines path<TAB>class), the images that they name,
                and CIFAR-10_mean.xml; or all that in cifar10-jpeg.tar.xz
  --net NET     ResNet-20 with Adam or with SGD, or a small net that minimizes the squared error
  --top-k K     also report how often the class is among the K best (default: $top_k)"
# shellcheck source=utils/classifier_recipe.sh
source "$here/../../utils/classifier_recipe.sh"

if [[ ! -f $data/train_map.txt && -f $data/cifar10-jpeg.tar.xz ]]; then
  mkdir -p -- "$dir/images"
  tar -x -C "$dir/images" -J <"$data/cifar10-jpeg.tar.xz"
  data=$dir/images
fi
train=$(data_file train_map.txt)
test=$(data_file test_map.txt)
mean=$(data_file CIFAR-10_mean.xml)
train_and_test "$train" "$test" --format=images --image-shape=32x32x3 --mean-file="$mean"
