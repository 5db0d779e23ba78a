"""rnnlm-train and the scoring programs against results of real Kaldi."""

import re

import numpy as np
import pytest
from kaldi_files import read_matrix, read_parameters

MODELS = ["tdnn", "lstm_tdnn", "lstmp_tdnn", "fast_lstm_tdnn", "fast_lstmp_tdnn"]
EGS = "--vocab-size=300 --chunk-length=24 --num-chunks-per-minibatch=6"
FEATS = "--read-sparse-word-features=data/word_feats.txt"

EXACT_CASES = [
    "plain",
    "word_sampled",
    "feat",
    "feat_sampled",
    "momentum",
    "l2",
    "max_change",
    "backstitch",
    "backstitch_interval",
    "den_limit",
    "truncation",
    "lstm_self_repair",
]


def overall(log):
    """The objective and the exact one, found as Kaldi's scripts find them."""
    (line,) = [line for line in log.splitlines() if "Overall objf" in line]
    return float(line.split()[9]), float(line.split()[-1])


def flat(parameters):
    return np.concatenate([parameters[name].ravel() for name in sorted(parameters)])


class Case:
    """Repeats the command at the top of a golden log. Each part is (start, Kaldi's end, ours)."""

    def __init__(self, buna, golden, name, options=""):
        self.kaldi_log = (golden / "train" / name / "log").read_text()
        *command, examples = self.kaldi_log.splitlines()[0].split()
        command = " ".join([*command, options, examples])
        self.log = buna(command.replace(f"train/{name}/end", "end")).stderr
        start = dict(re.findall(r"--read-(\w+)=(\S+)", command))
        self.parts = {
            "network": [
                flat(read_parameters(buna, path))
                for path in (start["rnnlm"], f"train/{name}/end.raw", "end.raw")
            ]
        }
        if "--write-embedding" in command:
            paths = (start["embedding"], f"train/{name}/end.mat", "end.mat")
            self.parts["embedding"] = [read_matrix(buna.folder / path) for path in paths]

    def relative_error(self, part):
        start, kaldi, ours = self.parts[part]
        return np.linalg.norm(ours - kaldi) / np.linalg.norm(kaldi - start)

    def check_objective(self):
        assert overall(self.log)[0] == pytest.approx(overall(self.kaldi_log)[0], 1e-3, 0.002)


@pytest.mark.parametrize("name", EXACT_CASES)
def test_training_step(buna, golden, name):
    case = Case(buna, golden, name)
    for part, (_, kaldi, ours) in case.parts.items():
        assert case.relative_error(part) < 1e-3
        assert np.abs(ours - kaldi).max() < 1e-5
    case.check_objective()


@pytest.mark.parametrize("name", ["ng_embedding", "ng_network", "ng_backstitch", "ng_lstmp"])
def test_natural_gradient(buna, golden, name):
    case = Case(buna, golden, name)
    for part in case.parts:
        assert case.relative_error(part) < 3e-3
    case.check_objective()


def test_everything_on(buna, golden):
    case = Case(buna, golden, "ng_stock")
    assert case.relative_error("network") < 0.1
    assert case.relative_error("embedding") < 0.01
    case.check_objective()


def test_backstitch_does_not_double_the_embedding_step(buna, golden):
    start, kaldi, ours = Case(buna, golden, "backstitch_embedding").parts["embedding"]
    plain = read_matrix(golden / "train/feat_sampled/end.mat")
    assert np.linalg.norm(kaldi - start) > 2 * np.linalg.norm(plain - start)
    assert np.linalg.norm(ours - plain) < 0.1 * np.linalg.norm(plain - start)


def test_sampled_den_term_limit_damps_every_group(buna, golden):
    case = Case(buna, golden, "den_limit_sampled")
    start, kaldi, ours = case.parts["embedding"]
    assert np.linalg.norm(ours - start) < 0.7 * np.linalg.norm(kaldi - start)
    case.check_objective()


def test_max_change_statistics(buna, golden):
    case = Case(buna, golden, "max_change")
    pattern = r"(?:For \S+, per-component|The global) max-change was enforced.*"
    assert re.findall(pattern, case.log) == re.findall(pattern, case.kaldi_log) != []


@pytest.mark.parametrize("model", MODELS)
def test_compute_prob(buna, golden, model):
    result = buna(f"rnnlm-compute-prob {model}/1.raw {model}/word_embedding.1.mat ark:data/dev.ark")
    expected = float((golden / model / "compute_prob.out").read_text())
    assert float(result.stdout) == pytest.approx(expected, abs=1e-4)
    kaldi_log = (golden / model / "compute_prob.log").read_text()
    assert overall(result.stderr) == pytest.approx(overall(kaldi_log), abs=0.01)


def test_compute_prob_sampled(buna, golden):
    result = buna("rnnlm-compute-prob tdnn/1.raw tdnn/word_embedding.1.mat ark:data/sampled3.ark")
    expected = float((golden / "tdnn/compute_prob_sampled.out").read_text())
    assert float(result.stdout) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("normalize, suffix", [("false", ""), ("true", "_norm")])
def test_sentence_probs(buna, golden, model, normalize, suffix):
    ours = buna(
        f"rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2 --brk-symbol=3 "
        f"--normalize-probs={normalize} {model}/1.raw {model}/word_embedding.1.mat data/sents.int"
    ).stdout.splitlines()
    kaldi = (golden / model / f"sentence_probs{suffix}.out").read_text().splitlines()
    for our_line, kaldi_line in zip(ours, kaldi, strict=True):
        (key, *scores), (kaldi_key, *kaldi_scores) = our_line.split(" "), kaldi_line.split()
        assert key == kaldi_key
        assert list(map(float, scores)) == pytest.approx(list(map(float, kaldi_scores)), abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_retraining(buna, golden, model):
    result = buna(f"""
        rnnlm-train --use-gpu=no {FEATS} --embedding.learning-rate=0.002 \
          --read-rnnlm="rnnlm-copy --learning-rate=0.004 {model}/0.raw - |" --write-rnnlm=1.raw \
          --read-embedding=data/feat_embedding.0.mat --write-embedding=1.mat \
          "ark:for i in \\$(seq 8); do cat data/train.int; done | rnnlm-get-egs {EGS} - ark:- |"
        rnnlm-compute-prob 1.raw 'rnnlm-get-word-embedding data/word_feats.txt 1.mat - |' \
          ark:data/dev.ark""")
    assert float(result.stdout) > -4.4


def test_scoring_a_kaldi_directory(buna, shared):
    recipe = shared / "golden/recipe"
    result = buna(f"""
        cp -r '{recipe}/exp' model && chmod u+w model && cp -r '{recipe}/config' model/
        chmod -R u+w model
        cut -s -d' ' -f2- '{recipe}/nbest/words_text' | rnnlm-score --summary model""")
    perplexity = float(re.search(r'"perplexity":([^,]+)', result.stdout)[1])
    assert perplexity == pytest.approx(427.513, rel=1e-4)
