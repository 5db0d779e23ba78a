"""rnnlm-get-egs and rnnlm-get-sampling-lm."""

import random
from collections import Counter

import numpy as np
import pytest
from examples_format import (
    arpa_to_lm,
    check_inverse_probs,
    groups,
    parse_arpa,
    parse_examples,
    parse_lm,
    target_weights,
)

GET_EGS = "rnnlm-get-egs --vocab-size=300 --chunk-length=24 --num-chunks-per-minibatch=6"
SAMPLE = f"{GET_EGS} --num-samples=40"
GET_LM = "rnnlm-get-sampling-lm --vocab-size=300 --unigram-factor=10"
MODELS = ["lm", "lm.bin", "words.txt lm.arpa"]


@pytest.fixture
def text(buna):
    """Writes text.int, words.txt and the model lm. Returns each word's weight as a target."""
    rng = random.Random(1)
    totals, lines = Counter(), []
    for _ in range(300):
        weight, word, words = rng.choice([0.5, 1, 2]), 0, []
        for _ in range(rng.randrange(40)):
            word = 4 + (word * 7 + int(rng.paretovariate(0.7))) % 296
            words.append(word)
        for word in [*words, 2]:
            totals[word] += weight
        lines.append(" ".join(map(str, [weight, *words])))
    (buna.folder / "text.int").write_text("\n".join(lines) + "\n")
    names = ["<eps>", "<s>", "</s>", "<brk>", *(f"w{i}" for i in range(4, 300))]
    (buna.folder / "words.txt").write_text("".join(f"{w} {i}\n" for i, w in enumerate(names)))
    buna(f"{GET_LM} --binary=false text.int lm")
    return totals


def read(shell, name):
    return (shell.folder / name).read_text()


def examples(shell, command):
    return parse_examples(shell(f"{command} ark,t:-").stdout)


def make_models(buna, lm):
    """Writes the other MODELS, and returns the one called `lm`, parsed."""
    buna(f"{GET_LM} text.int lm.bin; {GET_LM} text.int words.txt lm.arpa")
    if lm.endswith("arpa"):
        return arpa_to_lm(parse_arpa(read(buna, "lm.arpa")), read(buna, "words.txt").split()[::2])
    return parse_lm(read(buna, "lm"))


def assert_same_lm(got, want):
    np.testing.assert_allclose(got[0], want[0], atol=1e-6)
    assert got[1].keys() == want[1].keys()
    for history, (backoff, entries) in want[1].items():
        assert got[1][history] == (
            pytest.approx(backoff, abs=1e-6),
            pytest.approx(entries, abs=1e-6),
        )


@pytest.mark.parametrize("lm", ["", "lm"])
def test_every_word_is_a_target_once(buna, text, lm):
    got = examples(buna, f"{SAMPLE} --chunk-buffer-size=50 {lm} text.int")
    assert target_weights(got) == text


@pytest.mark.parametrize("lm", MODELS)
def test_inverse_probabilities(buna, text, lm):
    model = make_models(buna, lm)
    check_inverse_probs(examples(buna, f"{SAMPLE} {lm} text.int")[-5:], model, 1e-4)


def test_threads_do_not_change_the_result(buna, text):
    flags = ["", "--num-threads=0", "--num-threads=10", "--num-threads=3 --num-threads-total=3"]
    results = {buna(f"OMP_NUM_THREADS=4 {SAMPLE} {f} lm text.int ark,t:-").stdout for f in flags}
    assert len(results) == 1


def test_seeds_differ(buna, text):
    results = {buna(f"{GET_EGS} --srand={seed} text.int ark,t:-").stdout for seed in range(-1, 4)}
    assert len(results) == 5


def test_text_as_users_save_it(buna, text):
    untidy = "\ufeff" + read(buna, "text.int").replace(" ", " \t").replace("\n", " \r\n\r\n")
    (buna.folder / "untidy.int").write_bytes(untidy.rstrip().encode())
    buna(f"{GET_LM} --binary=false untidy.int - | cmp - lm")
    buna(f"{SAMPLE} lm text.int ark:clean; {SAMPLE} lm untidy.int ark:- | cmp - clean")


def test_a_line_of_a_million_words(buna):
    (buna.folder / "line").write_text("1" + " 4 5 6 7" * 250_000)
    buna("rnnlm-get-sampling-lm --vocab-size=8 line lm")
    got = examples(buna, "rnnlm-get-egs --vocab-size=8 line")
    assert sum(example["OutputWeights"].sum() for example in got) == 1_000_001


def test_sample_size_matters_only_when_sampling(buna, text):
    buna("rnnlm-get-egs --vocab-size=300 --num-samples=5 --chunk-length=25 text.int ark:egs")
    result = buna(f"{GET_EGS} --num-samples=300 lm text.int ark,t:-")
    assert "not sampling" in result.stderr
    assert len(parse_examples(result.stdout)[0]["SampledWords"]) == 0
    everything = examples(buna, f"{GET_EGS} --num-samples=299 lm text.int")[0]
    assert set(everything["SampleInvProbs"]) == {1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 4 300", "word id 300 is outside"),
        ("1 0", "word id 0 is outside"),
        ("1 -4", "word id -4 is outside"),
        ("1 4294967300", "word id 4294967300 is outside"),
        ("1 1 4", "word id 1 is <s>"),
        ("1 4 cat", "expected a word id"),
        ("1 4.5", "expected a word id"),
        ("utt1 4", "expected the sentence's weight"),
        ("nan 4", "expected the sentence's weight"),
        ("0 4", "the sentence's weight is 0"),
    ],
)
def test_bad_line_leaves_no_output(buna, text, line, message):
    (buna.folder / "bad").write_text(read(buna, "text.int") + line + "\n")
    for command in (f"{SAMPLE} --chunk-buffer-size=1 lm bad ark:out", f"{GET_LM} bad out"):
        assert f"bad:301: {message}" in buna.refuses(command)
        assert not list(buna.folder.glob("*out*"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnnlm-get-egs text.int ark:out", "give --vocab-size"),
        (f"{GET_EGS} /dev/null ark:out", "no sentences"),
        (f"echo 1 3 | {GET_EGS} - ark:out", "<brk>"),
        (f"{GET_EGS} 'cat text.int; exit 3 |' ark:out", "exit 3"),
        (f"{GET_EGS} text.int ark:/dev/full", "No space"),
        (f"{GET_EGS} --chunk-length=12 text.int ark:out", "--chunk-length=12"),
        (f"{GET_EGS} --num-chunks-per-minibatch=0 text.int ark:out", "minibatch=0"),
        (f"{GET_EGS} --brk-symbol=300 text.int ark:out", "--brk-symbol=300"),
        (f"{GET_EGS} --eos-symbol=1 text.int ark:out", "must all differ"),
        (f"{GET_EGS} --num-threads=-1 text.int ark:out", "--num-threads=-1"),
        (f"{SAMPLE} --num-samples=11 lm text.int ark:out", "at least 12"),
        (f"{SAMPLE} --sample-group-size=5 lm text.int ark:out", "must divide"),
        (f"{SAMPLE} --vocab-size=299 lm text.int ark:out", "the language model's, 300"),
        (f"{SAMPLE} 'head -c 5000 lm |' text.int ark:out", "byte"),
        ("rnnlm-get-sampling-lm text.int out", "give --vocab-size"),
        (f"{GET_LM} /dev/null out", "no sentences"),
        (f"{GET_LM} --ngram-order=0 text.int out", "--ngram-order=0"),
        (f"{GET_LM} --discounting-constant=2 text.int out", "--discounting-constant=2"),
        (f"{GET_LM} --vocab-size=301 text.int words.txt out", "only 300 words"),
    ],
)
def test_refusals(buna, text, command, message):
    assert message in buna.refuses(command)
    assert not (buna.folder / "out").exists()


def test_golden_unsampled_examples(buna, golden):
    buna(f"{GET_EGS} data/dev.int ark:- | cmp - data/dev.ark")
    buna(f"head -71 data/train.int >part; {GET_EGS} part ark,scp:plain16.ark,plain16.scp")
    buna("cmp plain16.ark data/plain16.ark; sed s,data/,, data/plain16.scp | cmp - plain16.scp")
    assert buna(f"{GET_EGS} part ark,t:-").stdout.startswith(read(buna, "data/plain3.txt"))


@pytest.mark.parametrize("lm", ["data/sampling.lm", "data/sampling.lm.txt"])
def test_golden_sampled_examples(buna, golden, lm):
    model = parse_lm(read(buna, "data/sampling.lm.txt"))
    # The reference agrees with Kaldi, and we agree with the reference.
    check_inverse_probs(parse_examples(read(buna, "data/sampled3.txt")), model, 1e-4)
    got = examples(buna, f"head -71 data/train.int | {SAMPLE} {lm} -")
    check_inverse_probs(got, model, 1e-4)


def test_golden_sampling_lm(buna, golden):
    got = parse_lm(buna(f"{GET_LM} --binary=false data/train.int -").stdout)
    assert_same_lm(got, parse_lm(read(buna, "data/sampling.lm.txt")))


def test_golden_arpa(buna, kaldi, golden):
    command = f"{SAMPLE} --num-threads=0 data/words.txt data/sampling.arpa data/dev.int"
    # The first example is packed before any sampling, so it holds the same text.
    first = [groups(examples(shell, command)[0]) for shell in (buna, kaldi)]
    for (_, words, inverse), (_, kaldi_words, kaldi_inverse) in zip(*first, strict=True):
        _, ours, theirs = np.intersect1d(words, kaldi_words, return_indices=True)
        np.testing.assert_allclose(inverse[ours], kaldi_inverse[theirs], rtol=1e-3)


@pytest.mark.parametrize(
    "flags",
    [
        "--srand=7 --chunk-buffer-size=40",
        "--chunk-length=9 --min-split-context=2 --num-chunks-per-minibatch=1 --sample-group-size=1",
    ],
)
def test_unsampled_examples_are_kaldis(buna, kaldi, text, flags):
    kaldi(f"{GET_EGS} {flags} text.int ark:kaldi.ark")
    buna(f"{GET_EGS} {flags} text.int ark:- | cmp - kaldi.ark")


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_kaldi_reads_our_examples(buna, kaldi, golden, form):
    def objective(lm):
        buna(f"{SAMPLE} {lm} 'head -200 data/train.int |' {form}:egs")
        command = "rnnlm-compute-prob tdnn/1.raw tdnn/word_embedding.1.mat ark:egs"
        return float(kaldi(command).stdout)

    # The sampled objective is an unbiased estimate of the full one.
    assert objective("data/sampling.lm") == pytest.approx(objective(""), abs=0.02)


@pytest.mark.parametrize("lm", MODELS)
def test_kaldi_reads_our_models(buna, kaldi, text, lm):
    model = make_models(buna, lm)
    check_inverse_probs(examples(kaldi, f"{SAMPLE} {lm} text.int")[:3], model, 1e-3)


def test_arpa_is_kaldis_for_unweighted_text(buna, kaldi, golden):
    command = f"sed 's/^[^ ]*/1/' data/train.int | {GET_LM} - data/words.txt -"
    ours, theirs = (parse_arpa(shell(command).stdout) for shell in (buna, kaldi))
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[ngram] for ngram in theirs], list(theirs.values()), atol=1e-3)


def test_bigram_model_is_kaldis(buna, kaldi, text):
    flags = "--ngram-order=2 --discounting-constant=0.8 --bos-factor=2 --unigram-power=0.7"
    command = f"{GET_LM} {flags} --binary=false text.int -"
    assert_same_lm(parse_lm(buna(command).stdout), parse_lm(kaldi(command).stdout))


def test_bigrams_do_not_depend_on_the_order(buna, text):
    def bigrams(order):
        command = f"{GET_LM} --ngram-order={order} --binary=false text.int -"
        unigram, states = parse_lm(buna(command).stdout)
        return unigram, {h: state for h, state in states.items() if len(h) == 1 and state[1]}

    assert_same_lm(bigrams(5), bigrams(2))
