#!/usr/bin/env bash
# Writes DIR/lm.arpa: IRSTLM's unpruned Kneser-Ney trigram of DIR/train.txt.
set -euo pipefail
export LC_ALL=C

cd -- "${1:?Usage: $0 DIR}"
sed 's|.*|<s> & </s>|' train.txt >train.marked.txt
irstlm tlm -tr=train.marked.txt -n=3 -lm=ikn -bo=yes -ps=no -o=lm.arpa.part >irstlm.log 2>&1 || {
  tail irstlm.log >&2
  echo "$0: irstlm failed; see $PWD/irstlm.log" >&2
  exit 1
}
mv lm.arpa.part lm.arpa
