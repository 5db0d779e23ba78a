#!/usr/bin/env bash
# Writes DIR/{train,dev,test}.txt from the King James Bible. Of every twenty verses the tenth is test
# and the last is dev.
set -euo pipefail

dir=${1:?Usage: $0 DIR}
mkdir -p -- "$dir"
"$(dirname "$0")/verses.sh" gen1:1-rev22:21 | (cd -- "$dir" &&
  awk '{ print > ((NR % 20 == 0 ? "dev.txt" : NR % 20 == 10 ? "test.txt" : "train.txt") ".new") }')
for file in "$dir"/{dev,test,train}.txt; do mv -f -- "$file.new" "$file"; done
