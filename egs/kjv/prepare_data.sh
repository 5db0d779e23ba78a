#!/usr/bin/env bash
# Writes DIR/{train,dev,test}.txt: the King James Bible from Debian's bible-kjv, a verse a line, in
# lower case and without punctuation. Of every twenty verses the tenth is test and the last is dev.
set -euo pipefail
export LC_ALL=C

dir=${1:?Usage: $0 DIR}
"$(dirname "$0")/../../tools/install_packages.sh" demo
mkdir -p -- "$dir"
cd -- "$dir"
bible -f gen1:1-rev22:21 </dev/null | cut -d' ' -f2- | tr '[:upper:]' '[:lower:]' |
  tr -c "a-z'\n" ' ' |
  awk '{ $1 = $1; print > (NR % 20 == 0 ? "dev.txt" : NR % 20 == 10 ? "test.txt" : "train.txt") }'
