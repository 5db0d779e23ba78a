"""Whole recipes: every kind of training with Kaldi as the judge, and the example."""

import json
import os

import pytest
import toy_text
from recipe_folder import TRAIN, UTILS, link_scripts, prepare


@pytest.mark.parametrize(
    ("features", "sampling", "backstitch", "jobs"),
    [
        (True, True, 0.3, 3),
        (True, False, 0.3, 2),
        (True, False, 0, 1),
        (False, True, 0.3, 1),
        (False, True, 0, 2),
        (False, False, 0, 3),
    ],
)
def test_kaldi_loads_the_result(buna, kaldi, features, sampling, backstitch, jobs):
    recipe = link_scripts(buna)
    exp = prepare(recipe, features, sampling)
    recipe(
        f"{TRAIN} --num-samples 256 --num-epochs 1 --num-jobs-initial {jobs}"
        f" --num-jobs-final {jobs} --backstitch-training-scale {backstitch} exp"
    )
    log = (exp / f"log/train.0.{jobs}.log").read_text()
    assert f"--embedding.backstitch-training-scale={backstitch} " in log
    if sampling:
        kaldi("rnnlm-get-egs --num-samples=256 exp/sampling.lm exp/text/1.txt ark:/dev/null")
    table = "exp/word_embedding.final.mat"
    if features:
        table = "'rnnlm-get-word-embedding exp/word_feats.txt exp/feat_embedding.final.mat - |'"
    objective = kaldi(
        f"""rnnlm-get-egs $(cat exp/special_symbol_opts.txt) \
              --vocab-size=$(wc -l <config/words.txt) exp/text/dev.txt ark:- |
            rnnlm-compute-prob exp/final.raw {table} ark:-"""
    ).stdout
    best = os.readlink(exp / "final.raw").removesuffix(".raw")
    first, recorded = (
        json.loads((exp / f"metrics/dev.{x}.json").read_text())["objective"] for x in (0, best)
    )
    assert float(objective) == pytest.approx(recorded, rel=2e-5)
    assert recorded != first


def test_the_example_recipe(buna):
    for name, count in (("train", 2000), ("dev", 20), ("test", 20)):
        (buna.folder / f"{name}.txt").write_text(toy_text.text(count, count))
    command = f'{UTILS.parent}/egs/kjv/run_kaldi_style.sh --data "$PWD" --dir "$PWD/exp"'
    printed = buna(f"{command} --embedding-dim 16 --words-per-split 10000 --num-epochs 3").stdout
    assert json.loads(printed.splitlines()[-1])["perplexity"] < 32  # the words that it can predict
    assert printed.endswith(buna(f"{command} --stage 4").stdout)
