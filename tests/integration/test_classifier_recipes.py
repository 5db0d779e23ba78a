"""The classifiers' recipes reach the references' results on the real data."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def accuracy(buna, recipe, options):
    common = "--dir exp --use-gpu no --train-options --save-interval=0"
    last = buna(f"{ROOT}/egs/{recipe}/run.sh {common} {options}").stdout.splitlines()[-1]
    return float(last.removeprefix("test accuracy: ").removesuffix("%"))


@pytest.mark.parametrize(
    ("recipe", "options", "least"),
    [
        ("imdb", "--net bow --epochs 1", 88),
        ("imdb", "--net cnn --epochs 1", 88),
        ("imdb", "--net tuned", 90),
        ("mnist", "--epochs 10", 94),
        ("mnist", "--net tuned", 98),
        ("fann", "", 97),
    ],
)
def test_a_recipe_reaches_its_accuracy(buna, shared, recipe, options, least):
    options += f" --data {shared}/data/classify/{recipe}"
    assert accuracy(buna, recipe, options) >= least


def test_the_bag_of_words_fits_its_training_data(buna, shared, tmp_path):
    buna(
        f"{ROOT}/egs/imdb/run.sh --data {shared}/data/classify --dir exp --use-gpu no --epochs 30 "
        "--train-options '--save-interval=0 --desired-error=9.9e-4'"
    )
    last = (tmp_path / "exp/model/metrics.jsonl").read_text().splitlines()[-1]
    assert json.loads(last)["average"]["loss"] < 1e-3


def test_mnist_without_data_takes_fashion_mnist(buna):
    assert accuracy(buna, "mnist", "--epochs 1") > 65
