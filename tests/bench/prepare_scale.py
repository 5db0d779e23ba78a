#!/usr/bin/env python3
"""Times a recipe's whole preparation, from text to sampling LM, and takes its peak memory.

Prints a line of JSON for each text: Penn Treebank, and made-up texts of some sizes.

    tests/bench/prepare_scale.py --ptb FOLDER --millions 10 100
"""

import argparse
import gzip
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "utils/rnnlm"
SENTENCE_WORDS = 20
BLOCK_SENTENCES = 25_000

XCONFIG = """input dim=800 name=input
relu-renorm-layer name=tdnn1 dim=800 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=lstm1 cell-dim=800 recurrent-projection-dim=200 \
non-recurrent-projection-dim=200
output-layer name=output include-log-softmax=false dim=800
"""

RECIPE = """
rnnlm/get_vocab.py text >config/words.txt
rnnlm/get_unigram_probs.py --vocab-file=config/words.txt \
  --data-weights-file=config/data_weights.txt text >config/unigram_probs.txt
rnnlm/choose_features.py --unigram-probs=config/unigram_probs.txt --use-constant-feature=true \
  config/words.txt >config/features.txt
rnnlm/validate_config_dir.sh text config
rnnlm/prepare_rnnlm_dir.sh text config exp >&2
"""


def write_made_up_text(folder, words, vocabulary=200_000):
    """Words follow Zipf's law, and half of them are among a few that often follow the last one."""
    import numpy as np

    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z") + 1, (vocabulary, 12), dtype=np.uint8)
    lengths = 2 + np.log(np.arange(1, vocabulary + 1)) * random.uniform(0.2, 0.8, vocabulary)
    spellings = np.array(
        [row[: int(length)].tobytes() for row, length in zip(letters, lengths, strict=True)], object
    )

    def zipf(limit, shape):
        return ((limit + 1.0) ** random.random(shape)).astype(int) - 1

    followers = zipf(vocabulary, (vocabulary, 30))
    for name, sentences in (("dev", 1000), ("train", words // SENTENCE_WORDS)):
        with open(folder / f"{name}.txt", "wb") as file:
            for done in range(0, sentences, BLOCK_SENTENCES):
                count = min(BLOCK_SENTENCES, sentences - done)
                ids = zipf(vocabulary, (SENTENCE_WORDS, count))
                for t in range(1, SENTENCE_WORDS):
                    usual = followers[ids[t - 1], zipf(followers.shape[1], count)]
                    ids[t] = np.where(random.random(count) < 0.5, usual, ids[t])
                file.writelines(b" ".join(row) + b"\n" for row in spellings[ids.T].tolist())


def write_treebank(folder, source):
    for name, part in (("dev", "valid"), ("train", "train")):
        text = gzip.decompress((source / f"ptb.{part}.txt.gz").read_bytes())
        (folder / f"{name}.txt").write_bytes(text)


def measure(name, write_text, argument):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "rnnlm").symlink_to(SCRIPTS)
        (folder / "text").mkdir()
        (folder / "config").mkdir()
        (folder / "config/xconfig").write_text(XCONFIG)
        (folder / "config/data_weights.txt").write_text("train 1 1.0\n")
        (folder / "config/oov.txt").touch()
        # In a process of its own, since a child's peak memory starts at its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_text, (folder / "text", argument))
        start = time.perf_counter()
        recipe = subprocess.Popen(["bash", "-ec", RECIPE], cwd=folder)
        _, status, usage = os.wait4(recipe.pid, 0)
        if status != 0:
            raise SystemExit(f"preparing {name} failed")
        figures = {
            "text": name,
            "seconds": round(time.perf_counter() - start, 2),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
            "peak_megabytes": round(usage.ru_maxrss * 1024 / 1e6),
        }
        print(json.dumps(figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ptb", type=Path, help="holds ptb.train.txt.gz and ptb.valid.txt.gz")
    parser.add_argument("--millions", type=float, nargs="*", default=[10, 100], help="of words")
    options = parser.parse_args()
    if options.ptb:
        measure("Penn Treebank", write_treebank, options.ptb)
    for millions in options.millions:
        measure(f"{millions:g} million words", write_made_up_text, int(millions * 1e6))


if __name__ == "__main__":
    main()
