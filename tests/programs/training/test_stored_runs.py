"""Runs that earlier versions of the checkpoint and the packed file were left by.

Each was made with FIT and --epochs=1, and packed in int8. `scores` are the packed file's on `text`,
and `resumed` the model's after --resume --epochs=2, both by the release that made them.
"""

import shutil
from pathlib import Path

import pytest
from results import scores

DATA = Path(__file__).parents[1] / "data"
FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --natural-gradient --freeze=a"


@pytest.fixture(params=["run_version_2", "run_version_3"])
def stored(request, tmp_path):
    shutil.copytree(DATA / request.param, tmp_path, dirs_exist_ok=True)
    return lambda name: [float(line) for line in (tmp_path / name).read_text().split()]


def test_the_run_resumes_as_it_would_have(buna, stored):
    buna(f"{FIT} --resume --epochs=2 text model")
    assert scores(buna, "model", "text") == pytest.approx(stored("resumed"), abs=0.01)


def test_the_packed_file_keeps_its_scores_and_can_be_packed_anew(buna, stored):
    buna("rnnlm-export packed.safetensors anew")
    found = scores(buna, "packed.safetensors", "text")
    assert found == pytest.approx(stored("scores"), abs=0.01)
    assert scores(buna, "anew", "text") == found
