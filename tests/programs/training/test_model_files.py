"""rnnlm-init, rnnlm-copy, rnnlm-average and rnnlm-info."""

import numpy as np
import pytest
from kaldi_files import (
    model_text,
    parse_parameters,
    read_matrix,
    read_parameters,
    without_parameters,
    without_statistics,
    write_matrix,
)

STOCK_MODELS = ["tdnn", "lstm_tdnn", "lstmp_tdnn", "fast_lstm_tdnn", "fast_lstmp_tdnn"]

SMALL = """\
input dim=4 name=input
relu-renorm-layer name=tdnn dim=5 learning-rate-factor=0.5 input=Append(0, IfDefined(-1))
fast-lstm-layer name=lstm cell-dim=3
output-layer name=output dim=4 include-log-softmax=false param-stddev=1
"""

EVERY_LAYER = """\
input dim=6 name=input
relu-renorm-dropout-layer name=a dim=8 dropout-proportion=0.2 input=Append(0, IfDefined(-2))
lstm-layer name=b cell-dim=8 delay=-2 decay-time=10
no-op-component name=c input=Sum(Scale(0.66, a), b, IfDefined(Offset(b, -1)))
lstmp-layer name=d cell-dim=9 recurrent-projection-dim=3 non-recurrent-projection-dim=0
sigmoid-layer name=e dim=7
dropout-layer name=f dropout-per-dim=true
fast-lstm-layer name=g cell-dim=5
tanh-layer name=h dim=7
dropout-layer name=i dropout-per-frame=true dropout-inverted=true
fast-lstmp-layer name=j cell-dim=8
linear-component name=k dim=8
renorm-component name=l input=Sum(k, c)
relu-dropout-layer name=m dim=5 dropout-inverted=true
affine-layer name=n dim=4
dropout-layer name=o dropout-per-frame=true
output-layer name=output dim=6 include-log-softmax=false param-stddev=1 input=Append(o, input)
"""


@pytest.fixture
def small(buna, tmp_path):
    """Makes `xconfig`, and from it 1.raw and 2.raw with different seeds."""
    (tmp_path / "xconfig").write_text(SMALL)
    buna("for n in 1 2; do rnnlm-init --srand=$n xconfig $n.raw; done")


def kaldi_text(kaldi, path):
    return kaldi(f"nnet3-copy --binary=false {path} -").stdout


def kaldi_scores(kaldi, model):
    kaldi("echo key 3 4 5 6 7 > text")
    result = kaldi(f"rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2 {model} words.mat text")
    scores = [float(score) for score in result.stdout.split()[1:]]
    assert len(scores) == 6
    return scores


def info_head(text):
    return text[: text.index("component name=")]


def assert_close(got, want):
    assert got.keys() == want.keys()
    for name, values in want.items():
        np.testing.assert_allclose(got[name], values, rtol=1e-6, atol=1e-6, err_msg=name)


@pytest.mark.usefixtures("small")
class TestWithoutKaldi:
    def test_the_seed_decides_the_parameters(self, buna):
        buna("rnnlm-init --srand=1 xconfig - | cmp - 1.raw; ! cmp 1.raw 2.raw")

    def test_an_xconfig_as_windows_saves_it(self, buna, tmp_path):
        text = "\ufeff# Größe\n" + SMALL.replace(" ", " \t").replace("\n", " \r\n").rstrip()
        (tmp_path / "windows").write_bytes(text.encode())
        buna("rnnlm-init --srand=1 windows - | cmp - 1.raw")

    def test_first_embeddings(self, buna, tmp_path):
        buna("rnnlm-init --num-words=3000 xconfig 0.raw words.mat")
        words = read_matrix(tmp_path / "words.mat")
        assert words.shape == (3000, 4)
        assert (words[:, 0] == 1).all()
        assert words[:, 1:].std() == pytest.approx(0.5, rel=0.05)
        buna("rnnlm-init --num-features=2 --constant-feature --binary=false xconfig 0.raw f.mat")
        assert read_matrix(tmp_path / "f.mat").tolist() == [[1, 0, 0, 0], [0, 0, 0, 0]]

    def test_copy_sets_rates_and_scales(self, buna):
        buna("rnnlm-copy --learning-rate=0.02 --scale=-2 'cat 1.raw |' '| cat > out.raw'")
        text = model_text(buna, "out.raw")
        assert (text.count("<LearningRate> 0.01 "), text.count("<LearningRate> 0.02 ")) == (1, 3)
        before = read_parameters(buna, "1.raw")
        assert_close(parse_parameters(text), {name: -2 * before[name] for name in before})

    def test_average_of_networks(self, buna):
        buna("rnnlm-average --weights=1:2:5 1.raw 2.raw 1.raw mean.raw")
        a, b = read_parameters(buna, "1.raw"), read_parameters(buna, "2.raw")
        assert_close(read_parameters(buna, "mean.raw"), {n: (3 * a[n] + b[n]) / 4 for n in a})
        buna("rnnlm-average --weights=3 1.raw - | cmp - 1.raw")

    def test_average_of_matrices(self, buna, tmp_path):
        write_matrix(tmp_path / "a.mat", [[1, 2], [3, 4]])
        buna("echo '[ 3 2; 1 0 ]' | rnnlm-average a.mat - mean.mat")
        assert read_matrix(tmp_path / "mean.mat").tolist() == [[2, 2], [2, 2]]

    def test_info(self, buna):
        info = buna("rnnlm-info 1.raw").stdout
        assert f"num-parameters: {5 * 9 + 12 * 9 + 3 * 3 + 4 * 4}\n" in info
        assert "output-node name=output input=output.affine dim=4 objective=linear\n" in info
        assert "component name=tdnn.renorm type=NormalizeComponent, input-dim=5," in info

    @pytest.mark.parametrize(
        ("command", "message"),
        [
            ("sed s/dim=5/dim=5x/ xconfig > bad; rnnlm-init bad out", "bad:2: dim must be"),
            ("sed s/dim=4/dim=3/\\;1s/3/4/ xconfig | rnnlm-init - out", "share one embedding"),
            ("rnnlm-init --num-words=5 xconfig out", "EMBEDDING"),
            ("rnnlm-init 1.raw out", "1.raw"),
            ("rnnlm-copy xconfig out", "expected <Nnet3>"),
            ("rnnlm-copy 'head -c 900 1.raw |' out", "cut short"),
            ("rnnlm-copy 'cat 1.raw; false |' out", "cat 1.raw"),
            ("rnnlm-copy --scale=3e38 1.raw out", "not finite"),
            ("rnnlm-average --weights=1 1.raw 2.raw out", "1 weights for 2 inputs"),
            ("rnnlm-average --weights=1:-1 1.raw 2.raw out", "positive sum"),
            ("rnnlm-average --weights=1,2 1.raw 2.raw out", "colons"),
            ("echo [ 1 ] > m; rnnlm-average m 1.raw out", "m has a 1 x 1 matrix where 1.raw has"),
            ("echo [ nan ] > m; rnnlm-average m m out", "finite"),
            (
                "sed s/dim=5/dim=6/ xconfig | rnnlm-init - 3.raw; rnnlm-average 1.raw 3.raw out",
                "from 8 to 5 dimensions where 3.raw has",
            ),
            (
                "sed s/-1/-2/ xconfig | rnnlm-init - 3.raw; rnnlm-average 1.raw 3.raw out",
                "Offset(input, -1)))` where 3.raw has",
            ),
        ],
    )
    def test_refusals_write_nothing(self, buna, tmp_path, command, message):
        assert message in buna.refuses(command)
        assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("golden")
class TestGoldens:
    @pytest.mark.parametrize("model", STOCK_MODELS)
    def test_configs_make_kaldis_model(self, buna, model):
        want = without_parameters(model_text(buna, f"{model}/0.raw"))
        for config in ("xconfig", "nnet.config"):
            got = buna(f"rnnlm-init --binary=false {model}/{config} -").stdout
            assert without_parameters(got) == want

    @pytest.mark.parametrize("model", STOCK_MODELS)
    def test_parameters_have_kaldis_spread(self, buna, model):
        buna(f"rnnlm-init {model}/xconfig new.raw")
        got, want = read_parameters(buna, "new.raw"), read_parameters(buna, f"{model}/0.raw")
        for name, values in want.items():
            spread = pytest.approx(values.std(), rel=4 / np.sqrt(values.size) + 0.2)
            assert got[name].std() == spread, name

    @pytest.mark.parametrize("model", STOCK_MODELS)
    def test_new_models_are_copied_byte_for_byte(self, buna, model):
        buna(f"rnnlm-copy {model}/0.raw - | cmp - {model}/0.raw")

    @pytest.mark.parametrize("model", ["lstmp_tdnn/1.raw", "train/start.raw"])
    def test_text_form(self, buna, golden, model):
        want = without_statistics((golden / f"{model}.txt").read_text())
        assert without_statistics(model_text(buna, model)) == want
        assert_close(read_parameters(buna, f"{model}.txt"), parse_parameters(want))

    def test_every_model_loses_only_its_statistics(self, buna, kaldi, golden):
        models = sorted(golden.rglob("*.raw"))
        assert len(models) > 30
        for model in models:
            want = without_statistics(kaldi_text(kaldi, model))
            assert without_statistics(model_text(buna, model)) == want, model

    @pytest.mark.parametrize("model", ["lstmp_tdnn", "fast_lstm_tdnn"])
    def test_info(self, buna, golden, model):
        want = (golden / model / "info.txt").read_text()
        assert info_head(buna(f"rnnlm-info {model}/1.raw").stdout) == info_head(want)

    def test_averages(self, buna, tmp_path):
        buna("rnnlm-average --weights=1:3 tdnn/0.raw tdnn/1.raw mean.raw")
        assert_close(read_parameters(buna, "mean.raw"), read_parameters(buna, "tdnn/average.raw"))
        buna("rnnlm-average io/m.fm io/m.cm3 mean.fm")
        want = read_matrix(tmp_path / "io/average.fm")
        np.testing.assert_allclose(read_matrix(tmp_path / "mean.fm"), want, atol=1e-6)


class TestAgainstKaldi:
    def test_kaldi_reads_and_runs_every_layer(self, buna, kaldi, tmp_path):
        (tmp_path / "xconfig").write_text(EVERY_LAYER)
        buna("rnnlm-init --num-words=9 xconfig 0.raw words.mat")
        kaldi("nnet3-copy 0.raw - | cmp - 0.raw")
        assert kaldi_text(kaldi, "0.raw") == model_text(buna, "0.raw")
        want = info_head(kaldi("nnet3-info 0.raw").stdout)
        assert info_head(buna("rnnlm-info 0.raw").stdout) == want
        assert np.isfinite(kaldi_scores(kaldi, "0.raw")).all()

    def test_a_handwritten_config_means_the_same_to_both(self, buna, kaldi, tmp_path):
        (tmp_path / "config").write_text(
            """\
            output-node name=output input=Sum(drop, Scale(0.5, input))
            component-node name=drop component=D input=norm
            component-node name=norm component=N input=IfDefined(Sum(Offset(s, -1), Offset(t, -1)))
            component-node name=t component=T input=s
            component-node name=s component=S input=Sum(lin, aff)
            component-node name=aff component=A input=lin
            component-node name=lin component=L input=Append(input, Offset(IfDefined(input), -2))
            input-node name=input dim=4
            component name=L type=LinearComponent input-dim=8 output-dim=4 rank-in=3 alpha=2
            component name=A type=AffineComponent input-dim=4 output-dim=4 orthonormal-constraint=1
            component name=S type=NoOpComponent dim=4
            component name=T type=TanhComponent dim=4 self-repair-lower-threshold=0.1
            component name=N type=NormalizeComponent input-dim=4 target-rms=2
            component name=D type=GeneralDropoutComponent dim=4 dropout-proportion=0.1
            """
        )
        kaldi("nnet3-init config kaldi.raw")
        buna("rnnlm-copy kaldi.raw copy.raw; rnnlm-init --num-words=9 config new.raw words.mat")
        copied = without_parameters(model_text(buna, "copy.raw"))
        assert without_parameters(model_text(buna, "new.raw")) == copied
        original = without_parameters(kaldi_text(kaldi, "kaldi.raw"))
        assert copied.partition("<NumComponents>")[2] == original.partition("<NumComponents>")[2]
        assert kaldi_scores(kaldi, "copy.raw") == kaldi_scores(kaldi, "kaldi.raw")
        want = info_head(kaldi("nnet3-info kaldi.raw").stdout)
        assert info_head(buna("rnnlm-info kaldi.raw").stdout) == want
