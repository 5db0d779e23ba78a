#!/usr/bin/env bash
# Has real Kaldi make this folder's files, from the tests' own made-up text and lattices.
#
# Usage: tests/programs/data/kaldi/make.sh KALDI_BIN
set -euo pipefail
PATH=$(realpath "$1"):$PATH
cd "$(dirname "$0")"

PYTHONPATH=../.. /usr/bin/python3 - <<'END'
import re
from random import Random

import lattice_files as files

draw = Random(1)
ids = [[draw.choice([files.ID[word] for word in "abcde"]) for _ in range(1 + n % 7)] for n in range(40)]
lines = [" ".join(map(str, sentence)) for sentence in ids]
trigram = files.Trigram(draw)


def lattice(key):
    arcs = [
        f"{i} {i + 1} {files.ID[word]} {draw.uniform(0, 4):.2f},{draw.uniform(0, 9):.2f},{i + 1}\n"
        for i in range(3)
        for word in draw.sample(files.KNOWN, 2)
    ]
    return f"{key} \n{''.join(arcs)}3\n\n"


made = {
    "text.int": "".join(f"1.0 {line}\n" for line in lines),
    "keyed.int": "".join(f"k{n} {line}\n" for n, line in enumerate(lines[:7])),
    "lattices": "".join(lattice(f"u{n}") for n in range(3)),
    "arpa": re.sub(r"\S+", lambda word: str(files.ID.get(word[0], word[0])), trigram.arpa()),
}
for name, text in made.items():
    with open(name, "w") as file:
        file.write(text)
END

symbols=(--bos-symbol=1 --eos-symbol=2)
egs=(rnnlm-get-egs --vocab-size=20 --chunk-length=16 --num-chunks-per-minibatch=1)
nnet3-init --srand=1 network.config 0.raw
awk 'BEGIN { srand(1); print "["; for (i = 1; i <= 120; ++i) printf "%.3f%s", rand() - 0.5, i % 6 ? " " : "\n"; print "]" }' |
  copy-matrix - 0.mat
"${egs[@]}" text.int ark:plain.egs
rnnlm-get-sampling-lm --vocab-size=20 text.int sampling.lm
"${egs[@]}" --num-threads=0 --num-samples=8 sampling.lm text.int ark:sampled.egs
rnnlm-train --use-gpu=no --read-rnnlm=0.raw --read-embedding=0.mat --write-rnnlm=1.raw \
  --write-embedding=1.mat ark:sampled.egs
rnnlm-compute-prob 1.raw 1.mat ark:plain.egs >objective.txt
rnnlm-sentence-probs "${symbols[@]}" 1.raw 1.mat keyed.int >scores.txt
arpa-to-const-arpa "${symbols[@]}" arpa G.carpa
lattice-copy ark:lattices ark:lattices.ark
lattice-lmrescore-kaldi-rnnlm-pruned "${symbols[@]}" --max-ngram-order=0 --lattice-compose-beam=100 \
  --use-const-arpa G.carpa 1.mat 1.raw ark:lattices.ark ark,t:rescored.txt
rm arpa lattices
