"""Against files that real Kaldi made, with data/kaldi/make.sh. They need no Kaldi to run."""

import shutil

import pytest
from conftest import ROOT
from lattice_files import all_paths, assert_same_paths

SYMBOLS = "--bos-symbol=1 --eos-symbol=2"
EGS = "rnnlm-get-egs --vocab-size=20 --chunk-length=16 --num-chunks-per-minibatch=1"


@pytest.fixture(autouse=True)
def _files(tmp_path):
    shutil.copytree(ROOT / "tests/programs/data/kaldi", tmp_path, dirs_exist_ok=True)


def numbers(text):
    return [float(field) for line in text.splitlines() for field in line.split()[1:]]


def objective(buna, model):
    return float(buna(f"rnnlm-compute-prob {model}.raw {model}.mat ark:plain.egs").stdout)


def test_examples_are_kaldis_to_the_byte(buna, tmp_path):
    buna(f"{EGS} text.int ark:ours.egs")
    assert (tmp_path / "ours.egs").read_bytes() == (tmp_path / "plain.egs").read_bytes()


def test_both_sampling_lms_give_the_same_samples(buna):
    buna("rnnlm-get-sampling-lm --vocab-size=20 text.int ours.lm")
    for name in "ours", "sampling":
        buna(f"{EGS} --num-samples=8 {name}.lm text.int ark:{name}.egs")
    ours, kaldis = (
        float(buna(f"rnnlm-compute-prob 1.raw 1.mat ark:{name}.egs").stdout)
        for name in ("ours", "sampling")
    )
    assert ours == pytest.approx(kaldis, abs=1e-4)


def test_its_model_has_its_scores(buna, tmp_path):
    assert objective(buna, "1") == pytest.approx(
        float((tmp_path / "objective.txt").read_text()), abs=1e-4
    )
    ours = buna(f"rnnlm-sentence-probs {SYMBOLS} 1.raw 1.mat keyed.int").stdout
    assert numbers(ours) == pytest.approx(numbers((tmp_path / "scores.txt").read_text()), abs=1e-4)


def test_training_on_its_examples_ends_where_it_did(buna):
    buna("""rnnlm-train --use-gpu=no --read-rnnlm=0.raw --read-embedding=0.mat \\
        --write-rnnlm=ours.raw --write-embedding=ours.mat ark:sampled.egs""")
    start, kaldis = objective(buna, "0"), objective(buna, "1")
    assert kaldis > start + 1
    assert objective(buna, "ours") == pytest.approx(kaldis, abs=0.01 * (kaldis - start))


def test_lattices_get_its_costs(buna, tmp_path):
    ours = buna(f"""
        lattice-lmrescore-kaldi-rnnlm-pruned {SYMBOLS} --max-ngram-order=0 --use-const-arpa \\
          --lattice-compose-beam=100 G.carpa 1.mat 1.raw ark:lattices.ark ark,t:-""").stdout
    kaldis = all_paths((tmp_path / "rescored.txt").read_text())
    assert [len(paths) for paths in kaldis.values()] == [8, 8, 8]
    assert_same_paths(all_paths(ours), kaldis)
