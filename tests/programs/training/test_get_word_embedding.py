"""rnnlm-get-word-embedding, and through it what all programs share: names, pipes and exits."""

import numpy as np
import pytest
from kaldi_files import read_matrix

PROGRAM = "rnnlm-get-word-embedding"
PRODUCT = " [\n  0 0 \n  7 10 \n  -0.5 -1 ]\n"


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "feats").write_text("0\n1 0 1 1 2\n2 0 -0.5\n")
    (tmp_path / "F").write_text("[ 1 2\n 3 4 ]\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "feats F -",
        "- 'cat F |' '| cat' <feats",
        "<(cat feats) <(cat F) /dev/stdout",
        "feats F /dev/stdout >out; cat out",
        "feats F out; cat out",
    ],
)
def test_multiplies_through_any_kind_of_name(buna, inputs, arguments):
    assert buna(f"{PROGRAM} --binary=false {arguments}").stdout == PRODUCT


def test_a_failure_leaves_the_old_output(buna, inputs, tmp_path):
    (tmp_path / "E").write_text("old")
    assert "exit status 3" in buna.refuses(f"{PROGRAM} 'head -2 feats; exit 3 |' F E")
    assert "feats:2: feature 1" in buna.refuses(f"{PROGRAM} feats 'echo [ 1 2 ] |' E")
    assert "inf or nan" in buna.refuses(f"{PROGRAM} feats 'echo [ nan ] |' E")
    assert "File too large" in buna.refuses(f"ulimit -f 0; {PROGRAM} feats F E")
    assert (tmp_path / "E").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["E", "F", "feats"]


def test_reports_a_full_or_closed_standard_output(buna, inputs):
    assert "No space left" in buna.refuses(f"{PROGRAM} feats F - >/dev/full")
    assert "Broken pipe" in buna.refuses(f"{PROGRAM} 'seq 0 99999 |' F - | true")


def test_usage(buna):
    assert f"Example: {PROGRAM}" in buna(f"{PROGRAM} --help").stderr
    assert buna.run(f"{PROGRAM} a b").returncode == 1


def test_matches_kaldi(buna, golden, tmp_path):
    buna(f"{PROGRAM} data/word_feats.txt train/start_feat.mat E")
    assert (tmp_path / "E").read_bytes().startswith(b"\0BFM ")
    want = read_matrix(golden / "train/start_word.mat")
    np.testing.assert_allclose(read_matrix(tmp_path / "E"), want, rtol=0, atol=1e-5)
