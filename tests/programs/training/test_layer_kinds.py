"""Layers beyond Kaldi's usual ones, through the programs. Only batch normalization is Kaldi's."""

import json
import shutil
import zlib
from pathlib import Path

import pytest
import toy_text
from layer_examples import xconfig
from results import kaldis_scores, metrics, scores, summary
from test_ranks import assert_same_model

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --minibatch-size=128 --dev=dev"
GRU = "gru-layer name=a cell-dim=24"
LAYER_NORM = "fast-lstm-layer name=b cell-dim=24\nlayernorm-component name=a"
BATCH_NORM = "fast-lstm-layer name=b cell-dim=24\nrelu-batchnorm-layer name=a dim=24"
SQUARED = "fast-lstm-layer name=b cell-dim=24\nsquared-relu-layer name=a dim=24"
ALL = f"{GRU}\nlayernorm-component name=b\nrelu-batchnorm-layer name=c dim=24"
EACH = pytest.mark.parametrize(
    "layers", [GRU, LAYER_NORM, BATCH_NORM, SQUARED], ids=["gru", "ln", "bn", "squared"]
)
LONG = "--epochs=20 --dropout=0"
GOOD = 1.8  # after that; the last word alone gives 2.6


@pytest.fixture
def use(tmp_path):
    (tmp_path / "train").write_text(toy_text.text(500, 1), encoding="utf-8")
    (tmp_path / "dev").write_text(toy_text.text(50, 2), encoding="utf-8")
    return lambda layers: (tmp_path / "xconfig").write_text(xconfig(layers, 24))


def assert_every_form_agrees(buna, perplexity, adapt):
    """With that of the model m: training's own figure, packed, in int8, and briefly adapted."""
    buna("rnnlm-export m packed; rnnlm-export --quantize=int8 m int8")
    best = min(line["dev_perplexity"] for line in metrics(buna.folder / "m"))
    assert perplexity == pytest.approx(best, rel=1e-3)
    assert scores(buna, "packed", "dev") == scores(buna, "m", "dev")
    assert summary(buna, "int8")["perplexity"] == pytest.approx(perplexity, rel=0.01)
    for start in "m", "int8":
        buna(f"{adapt} --init={start} train {start}.new")
        assert summary(buna, f"{start}.new")["perplexity"] == pytest.approx(perplexity, rel=0.05)


@EACH
def test_it_learns_scores_packs_and_adapts(buna, use, layers):
    use(layers)
    buna(f"{FIT} {LONG} train m")
    perplexity = summary(buna, "m")["perplexity"]
    assert perplexity < GOOD
    assert_every_form_agrees(buna, perplexity, "rnnlm-fit --use-gpu=no --epochs=0.1 --dev=dev")


def test_a_network_that_kaldi_lacks_has_a_file_of_its_own(buna, tmp_path, use):
    use(ALL)
    buna(f"{FIT} --epochs=1 train m")
    assert json.loads((tmp_path / "m/model.json").read_text())["version"] == 3
    assert not (tmp_path / "m/final.raw").is_symlink()
    assert "network/a.W_h shape=72x25" in buna("rnnlm-info --parts m").stdout
    for command in "rnnlm-export --format=vosk m out", "rnnlm-init xconfig out/final.raw":
        (tmp_path / "out").mkdir(exist_ok=True)
        assert "the layer a is of the kind gru" in buna.refuses(command)
        assert not list((tmp_path / "out").iterdir())

    # As a copy without links leaves it.
    buna(f"cp -rL m copy; {FIT} --epochs=2 --resume train m; {FIT} --epochs=2 --resume train copy")
    assert scores(buna, "copy", "dev") == scores(buna, "m", "dev")
    path = tmp_path / "m/network.safetensors"
    path.write_bytes(path.read_bytes().replace(b"epsilon=1e-05", b"epsilon=1e-04"))
    assert "m/network.safetensors is damaged" in buna.refuses("rnnlm-score m dev")
    whole = path.read_bytes()[:-4]
    path.write_bytes(whole + zlib.crc32(whole).to_bytes(4, "little"))
    assert "not the one that m/model.json describes" in buna.refuses("rnnlm-score m dev")


def test_a_squared_relu_is_not_written_as_kaldis_plain_one(buna, use):
    use(SQUARED)
    assert "the layer a is of the kind squared-relu" in buna.refuses("rnnlm-init xconfig 0.raw")


def test_the_stored_network_of_version_1_keeps_its_scores(buna, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/network_version_1", tmp_path / "old")
    wanted = [float(line) for line in (tmp_path / "old/scores").read_text().split()]
    for model in "old/model", "old/packed.safetensors":
        assert scores(buna, model, "old/text") == pytest.approx(wanted, abs=2e-3)


def test_freezing_holds_the_statistics_too(buna, use):
    use(BATCH_NORM)
    statistics = "rnnlm-copy --binary=false {}/final.raw - | grep -A1 StatsMean"
    buna(f"{FIT} --epochs=1 train m")
    for name, frozen in ("held", "a"), ("moved", "b"):
        buna(f"rnnlm-fit --use-gpu=no --init=m --freeze={frozen} --epochs=1 train {name}")
    before, held, moved = (buna(statistics.format(m)).stdout for m in ("m", "held", "moved"))
    assert before == held != moved


def test_ranks_give_the_model_of_one(buna, mpirun, use):
    use(f"{GRU}\nlayernorm-component name=b")
    fit = f"{FIT} --epochs=1 --weight-dropout=0.2 --precision=fp32"
    buna(f"{fit} train one; {mpirun(2)} {fit} train several")
    assert_same_model(buna, "one", "several")


@pytest.mark.parametrize("options", ["", "--async-count=2"])
def test_ranks_keep_statistics_that_suit_the_model(buna, tmp_path, mpirun, use, options):
    use(BATCH_NORM)
    buna(f"{mpirun(2)} {FIT} {LONG} {options} train m")
    best = min(line["dev_perplexity"] for line in metrics(tmp_path / "m"))
    assert summary(buna, "m")["perplexity"] == pytest.approx(best, rel=1e-3)
    assert best < GOOD + 0.1


def test_a_classifier_takes_the_same_kinds(buna, tmp_path):
    lines = ["a plot was good|1", "a bad plot|0", "good film|1", "the film was bad|0"]
    (tmp_path / "data").write_text("\n".join(lines * 20))
    (tmp_path / "xconfig").write_text(f"""input name=input
        embedding-layer name=words dim=4
        {ALL.replace("cell-dim=24", "cell-dim=8 reverse=true")}
        sequence-pool-layer name=pool pool=mean
        output-layer name=output dim=2""")
    buna("nnet-train --use-gpu=no --format=text --xconfig=xconfig --minibatch-size=8 data m")
    # One sample alone has no statistics to go by.
    for line in lines:
        text, label = line.split("|")
        assert buna(f"echo {text} | nnet-predict m/final.model -").stdout.split()[0] == label


def test_kaldi_scores_our_batch_normalization_as_we_do(buna, kaldi, use):
    use(BATCH_NORM)
    buna(f"{FIT} --epochs=3 train m")
    assert scores(buna, "m", "dev") == pytest.approx(kaldis_scores(kaldi, "m", "dev"), abs=0.002)
