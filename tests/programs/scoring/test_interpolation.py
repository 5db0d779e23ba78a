"""rnnlm-score's scores for each word, alone and mixed with an n-gram model's."""

import json
import math
from random import Random

import pytest
from lattice_files import KNOWN, Trigram, make_model

TRIGRAM = Trigram(Random(1))
# Both models know a; only this one knows zebra.
UNIGRAM = {"</s>": 0.1, "<unk>": 0.2, "a": 0.3, "zebra": 0.4}


@pytest.fixture(autouse=True)
def _models(buna, tmp_path):
    make_model(buna, "model", seed=1)
    (tmp_path / "lm.arpa").write_text(TRIGRAM.arpa())
    entries = "".join(f"{math.log10(p)} {word}\n" for word, p in UNIGRAM.items())
    (tmp_path / "unigram").write_text(f"\\data\\\nngram 1=4\n\\1-grams:\n{entries}\\end\\\n")
    draw = Random(2)
    lines = [" ".join(draw.choices(KNOWN, k=draw.randint(1, 9))) for _ in range(60)]
    (tmp_path / "text").write_text("\n".join(lines))


def per_word(buna, flags="", text="text"):
    """For each line, its words and their scores."""
    lines = buna(f"rnnlm-score --per-word {flags} model {text}").stdout.splitlines()
    return [(line.split()[::2], [float(x) for x in line.split()[1::2]]) for line in lines]


def summary(buna, flags):
    return json.loads(buna(f"rnnlm-score --summary {flags} model text").stdout)


def test_the_words_scores_add_up_to_the_lines(buna, tmp_path):
    (tmp_path / "text").write_text("a  zebra\tb\n\n<s> c </s> d </s>\n")
    lines = per_word(buna)
    assert [" ".join(words) for words, _ in lines] == ["a zebra b </s>", "</s>", "c </s> d </s>"]
    totals = [float(line) for line in buna("rnnlm-score model text").stdout.split()]
    assert [sum(scores) for _, scores in lines] == pytest.approx(totals, abs=1e-3)


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_each_word_gets_the_weighted_mean_of_the_probabilities(buna, weight):
    mixed = per_word(buna, f"--arpa=lm.arpa --arpa-weight={weight}")
    for (words, scores), (_, got) in zip(per_word(buna), mixed, strict=True):
        framed = ("<s>", *words)
        ngram = [10 ** TRIGRAM.log10(framed[max(0, i - 1) : i + 2]) for i in range(len(words))]
        pairs = zip(scores, ngram, strict=True)
        wanted = [math.log((1 - weight) * math.exp(s) + weight * p) for s, p in pairs]
        assert got == pytest.approx(wanted, abs=2e-4)


def test_the_mixture_sums_to_one_over_both_vocabularies(buna, tmp_path):
    words = [*KNOWN, "rare", "zebra", "neither", "</s>"]
    (tmp_path / "text").write_text("".join(f"b {word}\n" for word in words))
    mixed = [math.exp(scores[1]) for _, scores in per_word(buna, "--arpa=unigram")]
    # The network keeps a little for <s> and <brk>.
    own = sum(math.exp(scores[1]) for found, scores in per_word(buna) if "zebra" not in found)
    assert sum(mixed) == pytest.approx(0.5 + 0.5 * own, abs=1e-3)
    assert mixed[words.index("zebra")] == pytest.approx(0.5 * UNIGRAM["zebra"], abs=1e-4)
    assert summary(buna, "--arpa=unigram")["unknown"] == 1
    assert summary(buna, "--arpa=unigram --arpa-weight=0")["unknown"] == 2


def test_the_tuned_weight_is_the_best(buna):
    tuned = summary(buna, "--arpa=lm.arpa --dev=text")
    weight = tuned["arpa_weight"]
    assert summary(buna, f"--arpa=lm.arpa --arpa-weight={weight}") == tuned
    for other in (weight - 0.002, weight + 0.002):
        assert (
            summary(buna, f"--arpa=lm.arpa --arpa-weight={other}")["log_prob"] < tuned["log_prob"]
        )


def test_an_ngram_model_of_other_words_draws_a_warning(buna):
    assert "unigram lacks" in buna("rnnlm-score --arpa=unigram model text").stderr
    assert "WARNING" not in buna("rnnlm-score --arpa=lm.arpa model text").stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--arpa-weight=0.5", "needs --arpa"),
        ("--dev=text", "needs --arpa"),
        ("--arpa=lm.arpa --arpa-weight=1.5", "from 0 to 1"),
        ("--arpa=lm.arpa --arpa-weight=0.5 --dev=text", "only one"),
        ("--arpa=lm.arpa --dev=/dev/null", "no sentences"),
        ("--arpa=lm.arpa --dev=-", "standard input"),
        ("--arpa=lm.arpa --arpa-weight=1", "'rare' has no probability"),
        ("--arpa=text", "not an ARPA file"),
        ("--per-word --summary", "--per-word"),
    ],
)
def test_what_cannot_be_done_is_refused(buna, flags, message):
    assert message in buna.refuses(f"rnnlm-score {flags} model <<<'a rare'")


def test_standard_input_is_read_only_once(buna):
    assert "only one of" in buna.refuses("rnnlm-score --arpa=- --dev=- model text <lm.arpa")
