"""Tests of the Python package. Those in with_others/ need other packages, and run only on the
wheel, from tests/integration/test_python.py."""

import signal

import buna
import pytest
import sentencepiece
from programs import toy_text


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background jobs start with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    (folder / "train.txt").write_text(toy_text.text(1500, 1), encoding="utf-8")
    (folder / "dev.txt").write_text(toy_text.text(100, 2), encoding="utf-8")
    (folder / "xconfig").write_text(toy_text.XCONFIG)
    sentencepiece.SentencePieceTrainer.train(
        input=folder / "train.txt",
        model_prefix=folder / "pieces",
        model_type="bpe",
        vocab_size=50,
        character_coverage=1,
        minloglevel=2,
    )
    return folder


@pytest.fixture(scope="session")
def train(home):
    def call(directory, **options):
        usual = {"xconfig": home / "xconfig", "dev": home / "dev.txt", "num_threads": 1}
        usual |= {"dropout": 0, "minibatch_size": 128}
        return buna.fit(home / "train.txt", home / directory, **{**usual, **options})

    return call


@pytest.fixture(scope="session")
def model(train):
    return train("exp/model", epochs=8)


@pytest.fixture(scope="session")
def subword_model(home, train):
    return train("subwords", epochs=8, subwords=home / "pieces.model")


@pytest.fixture(scope="session")
def backward_model(home, train):
    return train("backward", epochs=1, reverse=True, subwords=home / "pieces.model")


@pytest.fixture(params=["model", "subword_model"])
def any_model(request):
    return request.getfixturevalue(request.param)
