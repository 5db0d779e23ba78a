"""The fuzz targets without the fuzzer: their seeds are read, and what they once found is mended."""

import shlex
import sys

import pytest
from conftest import BUILD, ROOT

sys.path.append(str(ROOT / "tests/fuzz"))

import seeds  # noqa: E402

FINDINGS = ROOT / "tests/fuzz/findings"


def replay(buna, target, paths):
    """Each file's outcome, by its name."""
    lines = buna(shlex.join(map(str, [BUILD / "tests/fuzz_replay", target, *paths]))).stdout
    return dict(zip((path.name for path in paths), lines.split("\n")[:-1], strict=True))


@pytest.mark.parametrize("target", seeds.TARGETS, ids=lambda target: target.__name__)
def test_every_seed_is_read_and_used(buna, target):
    paths = seeds.write_seeds(BUILD / "bin", buna.folder, target)
    assert replay(buna, target.__name__, paths) == {path.name: "read" for path in paths}
    assert seeds.dictionary(seeds.TARGETS[target]).count("\n") > len(seeds.BINARY_EDGES)


# What each finding is now told; None if it is read.
MESSAGES = {
    "classifiers/ctf-image-with-a-huge-index": "has 4 numbers, but the input has 2000000001",
    "classifiers/ctf-target-with-a-huge-index": "it has 2000000001 targets for a sample",
    "classifiers/model-whose-data-has-another-dimension": "data.input-dim contradicts",
    "classifiers/model-with-a-huge-input-to-a-convolution": ":2: the input dimension is 2147483647",
    "classifiers/model-with-a-huge-input-to-an-lstm": ":2: the input dimension is 2147483647",
    "classifiers/model-with-a-huge-lstm": ":2: 40000 x 10002 weights are more than the model's",
    "configs/classifier-that-doubles-past-an-int": ":10: the input has more than 268435456",
    "configs/network-that-appends-past-an-int": ":2: the input dimension is 2147483648",
    "configs/sum-too-long-to-read-again": "a sum may have at most 900 terms",
    "hypotheses/slf-scores-that-overflow": None,
    "lattices/costs-that-overflow": "utterance key has the costs -inf,0",
    "lattices/grammar-costs-that-overflow": None,
    "models/checkpoint-at-a-negative-batch": "is damaged: its batch is -5",
    "models/checkpoint-at-the-last-epoch-there-is": "is damaged: its epoch is 9223372036854775807",
    "models/checkpoint-past-the-last-window": "it stands at window 8 of a text that has 1",
    "models/checkpoint-with-a-vanishing-metric": None,
    "models/description-with-a-huge-size": "is damaged: vocabulary.size is out of range",
    "models/description-with-a-wrapped-id": "is damaged: vocabulary.bos is out of range",
    "models/packed-with-a-huge-dimension": "is damaged: dim is out of range",
    "models/packed-without-embedding-rows": "is damaged: the embedding has no rows",
    "streams/matrix-of-many-empty-rows": None,
    "text/backoffs-that-overflow": "backoff weights are too large",
    "text/counts-that-overflow": "train.counts:1: expected `word count`",
    "text/feature-beyond-a-float": ":1: a scale or an offset may be at most",
    "text/weight-beyond-a-float": ":1: expected a weight of single precision",
    "text/word-that-starts-with-a-byte-order-mark": None,
}


@pytest.mark.parametrize("folder", sorted(FINDINGS.iterdir()), ids=lambda folder: folder.name)
def test_findings_are_mended(buna, folder):
    for name, outcome in replay(buna, folder.name, sorted(folder.iterdir())).items():
        message = MESSAGES[f"{folder.name}/{name}"]
        assert message in outcome if message else outcome == "read"


def test_deeply_nested_json_does_not_overflow_the_stack(buna):
    nested = "[" * 200_000 + "]" * 200_000
    paths = [buna.folder / "j", buna.folder / "r"]
    for path in paths:
        path.write_text(f'{path.name}{{"version": {nested}, "format": "buna-rnnlm", "more": 1}}')
    for outcome in replay(buna, "models", paths).values():
        assert "'array' is not a format version" in outcome
