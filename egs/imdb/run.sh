#!/usr/bin/env bash
# Sentiment of IMDB's film reviews.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
net=bow
help_message="Usage: $0 --data DIR [--net bow|cnn|lstm|sentences|tuned] [--epochs N]

  --data DIR    has imdb.train.txt and imdb.test.txt (lines text|label) and imdb.vocab, plain or
                compressed
  --net NET     bow and cnn are Paddle's demos; lstm reads words and sentences reads sentences;
                tuned is a bag of n-grams, and the most accurate"
# shellcheck source=utils/classifier_recipe.sh
source "$here/../../utils/classifier_recipe.sh"

train=$(data_file imdb.train.txt)
test=$(data_file imdb.test.txt)
vocabulary=
[[ $net != bow && $net != cnn ]] || vocabulary=$(data_file imdb.vocab)
train_and_test "$train" "$test" --format=text --vocabulary="$vocabulary"
