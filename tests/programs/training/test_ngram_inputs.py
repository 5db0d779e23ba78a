"""Networks whose input has vectors for common n-grams."""

import json
import random
import shutil
from pathlib import Path

import pytest
from results import scores, summary
from test_layer_kinds import assert_every_form_agrees
from test_ranks import assert_same_model

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --minibatch-size=128 --dev=dev --dropout=0"
WORDS = list("abcde")


def text(count, seed):
    """Two of five words, and then four that each follow from the two before."""
    draw, lines = random.Random(seed), []
    for _ in range(count):
        ids = [draw.randrange(5), draw.randrange(5)]
        while len(ids) < 6:
            ids.append((ids[-1] + 2 * ids[-2] + 1) % 5)
        lines.append(" ".join(WORDS[i] for i in ids) + "\n")
    return "".join(lines)


def xconfig(ngrams):
    """It has no memory, so only n-grams can tell it the word before last."""
    return f"""input dim=16 name=input {ngrams}
        relu-layer name=a dim=32
        output-layer name=output include-log-softmax=false dim=16"""


@pytest.fixture(autouse=True)
def _files(tmp_path):
    files = {"train": text(600, 1), "dev": text(40, 2), "plain": xconfig("")}
    for name, content in {**files, "xconfig": xconfig("ngrams=500 ngram-order=4")}.items():
        (tmp_path / name).write_text(content)


@pytest.fixture
def model(buna):
    buna(f"{FIT} --xconfig=xconfig --epochs=8 train m")


def test_they_are_learnt_and_every_form_of_the_model_has_them(buna, model):
    buna(f"{FIT} --xconfig=plain --epochs=8 train without")
    perplexity = summary(buna, "m")["perplexity"]
    assert perplexity < 2.6 < 4.5 < summary(buna, "without")["perplexity"]
    assert_every_form_agrees(buna, perplexity, f"{FIT} --epochs=0.01")


def test_kaldi_and_vosk_are_not_given_the_network_without_them(buna, model, tmp_path):
    assert json.loads((tmp_path / "m/model.json").read_text())["version"] == 3
    assert not (tmp_path / "m/final.raw").is_symlink()
    for command in "rnnlm-export --format=vosk m out", "rnnlm-init xconfig final.raw":
        assert "its input has n-grams" in buna.refuses(command)


def test_they_follow_their_words_to_other_ids(buna, model, tmp_path):
    listed = ["<eps>", "<s>", "</s>", "<brk>", "<unk>", "new", *reversed(WORDS)]
    (tmp_path / "words").write_text("".join(f"{w} {i}\n" for i, w in enumerate(listed)))
    buna(f"{FIT} --init=m --words=words --epochs=0.001 --learning-rate=1e-9 train adapted")
    buna("rnnlm-recipe change-vocab words m changed")
    old, adapted, changed = (
        [float(x) for x in buna(f"rnnlm-score --normalize-probs=false {name} dev").stdout.split()]
        for name in ("m", "adapted", "changed")
    )
    assert changed == pytest.approx(old, abs=1e-3)
    assert adapted == pytest.approx(old, abs=0.2)  # its scores are shifted anew


def test_ranks_give_the_model_of_one(buna, mpirun):
    fit = f"{FIT} --xconfig=xconfig --epochs=1 --precision=fp32"
    buna(f"{fit} train one; {mpirun(2)} {fit} train several")
    assert_same_model(buna, "one", "several")


def test_the_stored_network_of_version_2_keeps_its_scores(buna, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/network_version_2", tmp_path / "old")
    wanted = [float(line) for line in (tmp_path / "old/scores").read_text().split()]
    for stored in "old/model", "old/packed.safetensors":
        assert scores(buna, stored, "old/text") == pytest.approx(wanted, abs=2e-3)
    buna("""sed -i 's/"version":"2"/"version":"3"/' old/model/network.safetensors""")
    assert "format version 3" in buna.refuses("rnnlm-score old/model old/text")
