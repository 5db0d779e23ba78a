"""One flipped bit in a stored model is noticed by whatever reads the whole file."""

import json
import math
import random
import zlib

import numpy as np
import pytest
import toy_text
from conftest import ROOT
from results import scores

DATA = ROOT / "tests/programs/data"
FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig"


@pytest.fixture
def model(buna, tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "text").write_text(toy_text.text(60, 1), encoding="utf-8")
    buna(f"{FIT} --epochs=1 text m; rnnlm-export m packed")
    return tmp_path / "m"


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def tensor_range(path, name):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return [start + offset for offset in json.loads(data[8:start])[name]["data_offsets"]]


def log_unigram(path):
    begin, end = tensor_range(path, "vocabulary.log_unigram")
    return np.frombuffer(path.read_bytes()[begin:end], np.float32)


def test_a_packed_file_ends_in_the_crc_of_the_rest(model, tmp_path):
    data = (tmp_path / "packed").read_bytes()
    assert tensor_range(tmp_path / "packed", "checksum") == [len(data) - 4, len(data)]
    assert int.from_bytes(data[-4:], "little") == zlib.crc32(data[:-4])


def test_a_packed_file_keeps_the_unigram(buna, model, tmp_path):
    probabilities = np.loadtxt(model / "unigram_probs.txt")[:, 1]
    wanted = [math.log(p) if p > 0 else -math.inf for p in probabilities]
    buna("rnnlm-export --quantize=int8 packed int8; rm m/unigram_probs.txt; rnnlm-export m bare")
    for name in "packed", "int8":
        assert log_unigram(tmp_path / name) == pytest.approx(wanted)
    assert b"log_unigram" not in (tmp_path / "bare").read_bytes()
    assert scores(buna, "bare", "text") == scores(buna, "packed", "text")


@pytest.mark.parametrize("version", [3, 4])
def test_earlier_versions_are_still_read(buna, version):
    old = DATA / "fit_version_1"
    wanted = [float(line) for line in (old / "scores").read_text().split()]
    found = scores(buna, DATA / f"packed_version_{version}.safetensors", old / "text")
    assert found == pytest.approx(wanted, abs=2e-3)


def test_all_that_read_a_whole_packed_file_check_it(buna, model, tmp_path):
    flip(tmp_path / "packed", tensor_range(tmp_path / "packed", "embedding.values")[0])
    for command in (
        "rnnlm-score packed text",
        "rnnlm-export packed out",
        "rnnlm-export --format=onnx packed out",
        "rnnlm-fit --init=packed text out",
    ):
        assert "packed is damaged: it does not match its checksum" in buna.refuses(command)
    buna("rnnlm-score --normalize-probs=false packed text")  # which reads only the words' rows


def test_a_flip_anywhere_in_a_packed_file_is_noticed(buna, model, tmp_path):
    path = tmp_path / "packed"
    data = path.read_bytes()
    names = [data.index(b'"checksum":"') + 1, data.index(b'"checksum":{') + 1]
    anywhere = random.Random(1).sample(range(len(data)), 10)
    for place in [*names, data.index(b'scale\\":1.0') + 10, len(data) - 1, *anywhere]:
        flip(path, place)
        assert "packed" in buna.refuses("rnnlm-score packed text"), place
        flip(path, place)


def test_a_damaged_checkpoint_is_not_resumed(buna, model):
    path = model / "checkpoint.safetensors"
    flip(path, tensor_range(path, "embedding")[0])
    assert "checkpoint.safetensors is damaged" in buna.refuses(f"{FIT} --epochs=2 --resume text m")
    buna("rnnlm-score m text")


def test_a_damaged_classifier_is_refused(buna, tmp_path):
    (tmp_path / "data").write_text("good|1\nbad|0\n")
    (tmp_path / "xconfig").write_text(
        "input name=input\nembedding-layer name=e dim=2 pool=sum\noutput-layer name=output dim=2\n"
    )
    buna("nnet-train --use-gpu=no --format=text --xconfig=xconfig --epochs=1 data c")
    path = tmp_path / "c/final.model"
    flip(path, tensor_range(path, "parameters.e.embedding")[0])
    for command in "nnet-predict c/final.model data", "nnet-train --init=c/final.model data d":
        assert "c/final.model is damaged" in buna.refuses(command)


@pytest.mark.parametrize(
    ("name", "before", "command"),
    [
        ("final.raw", b"<Scale> \4\0", "rnnlm-score m text"),
        ("unigram_probs.txt", b"\n5 0.", "rnnlm-export m out"),
        ("config/features.txt", b"</s>\t1.", "rnnlm-fit --init=m text out"),
    ],
)
def test_settings_and_lists_of_a_directory_are_checked(buna, model, name, before, command):
    flip(model / name, (model / name).read_bytes().index(before) + len(before))
    assert f"m/{name} is damaged" in buna.refuses(command)


def test_another_unknown_word_is_noticed(buna, model):
    assert "m/config/oov.txt" in buna.refuses("echo the >m/config/oov.txt; rnnlm-score m text")


def test_the_lists_of_a_directory_may_be_saved_on_windows(buna, model):
    buna("""
        rnnlm-fit --init=m --epochs=1 text clean
        sed -i 's/$/\\r/' m/*.txt m/config/*.txt; rnnlm-fit --init=m --epochs=1 text out""")
    assert buna("rnnlm-score out text").stdout == buna("rnnlm-score clean text").stdout
