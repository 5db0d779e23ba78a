#!/usr/bin/env bash
# The benchmarks of `make bench`. Those beside Kaldi need the reference data, in ../shared or
# $BUNA_SHARED. Run it on a quiet machine.
set -euo pipefail
cd "$(dirname "$0")/../.."
shared=${BUNA_SHARED:-../shared}
results=build/bench
mkdir -p $results

echo "== Matrix products, beside OpenBLAS"
build/tests/products_bench --benchmark_out=$results/products.json

echo "== Training steps, by operation"
build/tests/step_bench lstm-256 lstm-1024 train-small train-large | tee $results/steps.jsonl

echo "== Preparing 10 and 100 million words"
/usr/bin/python3 tests/bench/prepare_scale.py | tee $results/prepare.jsonl

if [[ -e build/src/parallel/with_mpi ]]; then
  echo "== Two ranks beside one"
  egs/kjv/prepare_data.sh $results/kjv
  /usr/bin/python3 tests/bench/ranks.py $results/kjv/train.txt | tee $results/ranks.jsonl
fi

if [[ ! -d $shared/bench ]]; then
  echo "There is no $shared/bench, so nothing is run beside Kaldi." >&2
  exit 0
fi
[[ -n ${KALDI_BIN:-} ]] || tools/install_kaldi.sh
kaldi=${KALDI_BIN:-build/kaldi/bin}

echo "== Whole programs, beside Kaldi"
/usr/bin/python3 "$shared/bench/versus.py" --kaldi "$kaldi" --ours build/bin \
  get-egs train-small train-large sentence-probs rescore | tee $results/versus.jsonl
/usr/bin/python3 tests/bench/share_of_ceiling.py $results/products.json $results/versus.jsonl

echo "== One lattice at a time, beside Kaldi and with int8"
latency=(/usr/bin/python3 tests/bench/lattice_latency.py --data "$shared/data/kjv-asr")
{ "${latency[@]}" --kaldi "$kaldi" && "${latency[@]}" --int8; } | tee $results/latency.jsonl
