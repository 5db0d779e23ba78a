"""rnnlm-info on each kind of MODEL."""

import json
import shutil
from random import Random

import lattice_files
import pytest
import toy_text
from conftest import ROOT
from tiny_transformers import Transformer

DATA = ROOT / "tests/programs/data"
FIT = "rnnlm-fit --num-threads=1 --epochs=1"


def facts(buna, model):
    lines = buna(f"rnnlm-info {model}").stdout.splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


@pytest.fixture
def text(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/my text").write_text(toy_text.text(60, 1), encoding="utf-8")
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    return "'private/my text'"


def test_a_model_says_how_it_was_made_and_a_packed_one_names_no_folder(buna, tmp_path, text):
    buna(f"{FIT} --dev={text} --learning-rate=1/minibatch {text} private/m")
    buna("rnnlm-export private/m packed")
    described = json.loads((tmp_path / "private/m/model.json").read_text())
    own, packed = facts(buna, "private/m"), facts(buna, "packed")
    tokens = len((tmp_path / "private/my text").read_text(encoding="utf-8").split()) + 60
    assert (
        own["Command"]
        == f"{FIT} '--dev=private/my text' --learning-rate=1/minibatch {text} private/m"
    )
    assert own["Text"] == f"my text: 60 sentences, {tokens} tokens"
    assert own["Size"].startswith(f"{described['network']['parameters']:,} parameters")
    assert own["Vocabulary"].startswith(f"{described['vocabulary']['size'] - 1} words")
    assert own["Perplexity"].startswith(f"{described['training']['dev_perplexity']:.2f} ")
    assert all(
        packed[name] == own[name] for name in ("Size", "Layers", "Vocabulary", "Text", "Perplexity")
    )
    assert packed["Command"] == f"{FIT} '--dev=my text' --learning-rate=1/minibatch 'my text' m"
    assert b"private" not in (tmp_path / "packed").read_bytes()


@pytest.mark.parametrize(
    "kind", ["fitted", "reversed", "kaldi", "packed", "subwords", "own", "pretrained"]
)
def test_what_it_says_can_load_a_model_does(buna, tmp_path, text, kind):
    stored = {"subwords": "subwords_version_2", "own": "network_version_2"}
    if kind in stored:
        shutil.copytree(DATA / stored[kind] / "model", tmp_path / "m")
    elif kind == "kaldi":
        lattice_files.make_model(buna, "m", seed=1)
    elif kind == "packed":
        shutil.copy(DATA / "packed_version_1.safetensors", tmp_path / "m")
    elif kind == "pretrained":
        Transformer("llama").save(tmp_path / "m")
    else:
        buna(f"{FIT} --xconfig=xconfig --reverse={kind == 'reversed'} {text} m")
    told = facts(buna, "m")
    for form in "packed", "onnx", "vosk":
        works = buna.run(f"rnnlm-export --format={form} m {form}").returncode == 0
        assert (form in told["Exports as"]) == works
    assert ("rnnlm-generate" in told["Loaded by"]) == (buna.run("rnnlm-generate m").returncode == 0)
    assert ("Kaldi" in told["Loaded by"]) == (tmp_path / "m/final.raw").exists()
    assert ("--backward-model" in told["Loaded by"]) == (kind == "reversed")


def test_an_arpa_file(buna, tmp_path):
    arpa = lattice_files.Trigram(Random(1)).arpa()
    (tmp_path / "lm").write_text(arpa)
    counts = [line.split("=")[1] for line in arpa.splitlines() if line.startswith("ngram ")]
    buna("gzip lm")
    assert facts(buna, "lm.gz")["Size"] == "{} 1-grams, {} 2-grams, {} 3-grams".format(*counts)


def test_the_record_of_version_1_is_read_and_cannot_command_a_terminal(buna, tmp_path):
    shutil.copytree(DATA / "fit_version_1/model", tmp_path / "m")
    assert "not recorded" in facts(buna, "m")["Training"]
    record = (DATA / "training-v1.json").read_text()
    (tmp_path / "m/training.json").write_text(record.replace("--epochs", "\\u001b[2J\\u009bé"))
    assert facts(buna, "m")["Command"] == "rnnlm-fit ?[2J?é=1 data/train.txt exp/model"
    (tmp_path / "m/training.json").write_text(record.replace('"version": 1', '"version": 2'))
    assert "newer Buna" in buna.refuses("rnnlm-info m")


def test_a_tensors_name_cannot_command_a_terminal(buna, tmp_path):
    header = json.dumps({"\x1b]0;hi\a": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})
    header = header.encode().ljust(120)
    (tmp_path / "m").write_bytes(len(header).to_bytes(8, "little") + header + bytes(4))
    assert buna("rnnlm-info m").stdout == "tensor name=?]0;hi? shape=1 bytes=4\n"
