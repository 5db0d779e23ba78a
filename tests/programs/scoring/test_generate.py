"""rnnlm-generate, against the probabilities that rnnlm-score gives."""

import json
import math
from collections import Counter

import numpy as np
import pytest
import toy_text
from lattice_files import WORDS, make_model

DRAWN = ["</s>", *WORDS[4:]]


@pytest.fixture(autouse=True)
def _model(buna):
    make_model(buna, "model", seed=1)


def generate(buna, flags, model="model"):
    return buna(f"rnnlm-generate {flags} {model}").stdout.splitlines()


def next_scores(buna, history):
    """The log-probability of each of DRAWN."""
    (buna.folder / "text").write_text("".join(f"{history} {word}\n" for word in DRAWN))
    lines = buna("rnnlm-score --per-word model text").stdout.splitlines()
    return np.array([float(line.split()[2 * len(history.split()) + 1]) for line in lines])


@pytest.mark.parametrize("temperature, top_k", [(1, 0), (3, 0), (0.7, 0), (50, 0), (4, 3)])
def test_words_come_as_often_as_the_model_says(buna, temperature, top_k):
    count = 20000
    flags = f"--count={count} --temperature={temperature} --top-k={top_k}"
    lines = generate(buna, f"{flags} --max-length=1 --prompt='a  b'")
    seen = Counter([*line.split(), "</s>"][2] for line in lines)
    assert len(lines) == count and set(seen) <= set(DRAWN)
    shares = np.exp(next_scores(buna, "a b") / temperature)
    shares[shares < np.sort(shares)[-top_k]] = 0
    for word, share in zip(DRAWN, shares / shares.sum(), strict=True):
        assert seen[word] == pytest.approx(count * share, abs=4.5 * math.sqrt(count * share))


def test_temperature_zero_follows_the_likeliest_words(buna):
    words = []
    while len(words) < 4 and "</s>" not in words:
        words.append(DRAWN[next_scores(buna, " ".join(["c", *words])).argmax()])
    wanted = " ".join(["c", *words]).removesuffix(" </s>")
    for flags in ("--temperature=0", "--temperature=1e-30", "--top-k=1"):
        assert generate(buna, f"{flags} --count=2 --max-length=4 --prompt=c") == [wanted] * 2


def test_a_line_depends_only_on_the_seed_and_its_number(buna):
    flags = "--temperature=3 --max-length=9"
    many = generate(buna, f"{flags} --count=3000 --num-threads=1")
    assert max(len(line.split()) for line in many) == 9
    assert not {"<s>", "</s>", "<brk>", "<eps>"} & set(" ".join(many).split())
    assert generate(buna, f"{flags} --count=100 --num-threads=3") == many[:100]
    assert generate(buna, f"{flags} --count=100 --seed=1") != many[:100]
    assert generate(buna, "--count=0") == []


def test_a_reversed_model_writes_forward_and_ends_with_the_prompt(buna, tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(1500, 1), encoding="utf-8")
    buna(
        "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --minibatch-size=128"
        " --epochs=4 --dropout=0 --reverse train back"
    )
    lines = generate(buna, "--top-k=1 --count=1 --prompt='rules at night'", "back")
    assert lines[0].startswith("the ") and lines[0].endswith(" rules at night")
    lines = generate(buna, "--temperature=0.5 --count=50", "back")
    assert len(set(lines) & set(toy_text.sentences(2000, 1))) > 5
    assert json.loads((tmp_path / "back/model.json").read_text())["version"] == 1


def test_an_unknown_word_of_the_prompt_stays_as_typed(buna):
    result = buna("rnnlm-generate --prompt='<s> a zebra' model")
    assert "'zebra'" in result.stderr
    wanted = buna("rnnlm-generate --prompt='a <unk>' model").stdout.splitlines()
    assert result.stdout.splitlines() == [line.replace("<unk>", "zebra", 1) for line in wanted]


@pytest.mark.parametrize(
    "flag",
    ["count=-1", "temperature=-1", "temperature=nan", "top-k=-1", "max-length=0", "prompt='<brk>'"],
)
def test_bad_options_are_refused(buna, flag):
    assert "--" + flag.split("=")[0] in buna.refuses(f"rnnlm-generate --{flag} model")


def test_a_prompt_in_another_encoding_is_refused(buna):
    command = r"rnnlm-generate --print-args=false --prompt=$'caf\xe9' model"
    assert "not UTF-8" in buna.refuses(command)
