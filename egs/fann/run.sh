#!/usr/bin/env bash
# Three problems that come with the FANN library, trained as libcudann trains them.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
net=mushroom
help_message="Usage: $0 --data DIR [--net mushroom|thyroid|building] [--epochs N]

  --data DIR    has NET.train and NET.test, plain or compressed: datasets/ in FANN's source
  --net NET     the problem; building is a regression, so its result is the loss"
# shellcheck source=utils/classifier_recipe.sh
source "$here/../../utils/classifier_recipe.sh"

train=$(data_file "$net.train")
test=$(data_file "$net.test")
hidden_lines=
[[ $net != building ]] || hidden_lines=/accuracy/d
train_and_test "$train" "$test" --format=fann --test="$test" --measure-train --save-interval=0 \
  --mean-gradient --unit-gain=false --learner=sgd | sed "$hidden_lines"
