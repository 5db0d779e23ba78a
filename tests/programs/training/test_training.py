"""rnnlm-train and rnnlm-compute-prob on models and examples made here."""

import re

import numpy as np
import pytest
import toy_text
from kaldi_files import read_matrix, read_parameters, write_matrix

WORDS = 40
EGS = f"rnnlm-get-egs --vocab-size={WORDS} --chunk-length=16 --num-chunks-per-minibatch=8"
START = "--use-gpu=no --read-rnnlm=0.raw --read-embedding=0.mat"
TRAIN = f"rnnlm-train {START} --write-rnnlm=1.raw --write-embedding=1.mat"
XCONFIG = """input dim=12 name=input
relu-renorm-layer name=a dim=14 input=Append(0, IfDefined(-1)) self-repair-scale=0
fast-lstmp-layer name=b cell-dim=16 recurrent-projection-dim=7 decay-time=20
no-op-component name=c input=Sum(a, b)
lstm-layer name=d cell-dim=10 self-repair-scale-nonlinearity=0 input=Append(0, IfDefined(-2))
output-layer name=output include-log-softmax=false dim=12 param-stddev=0.1
"""


@pytest.fixture(autouse=True)
def start(buna, tmp_path):
    ids = {}
    lines = [
        " ".join(["1", *(str(ids.setdefault(word, len(ids) + 4)) for word in line.split())])
        for line in toy_text.sentences(1500, 1)
    ]
    (tmp_path / "text").write_text("\n".join(lines) + "\n")
    (tmp_path / "xconfig").write_text(XCONFIG)
    buna(f"""
        rnnlm-init --num-words={WORDS} xconfig - 0.mat | rnnlm-copy --learning-rate=0.004 - 0.raw
        {EGS} text ark:egs; head -100 text | {EGS} - ark:dev""")


def objective(shell, network, embedding, options=""):
    return float(shell(f"rnnlm-compute-prob {options} {network} {embedding} ark:dev").stdout)


def nothing_written(tmp_path):
    return not [*tmp_path.glob("1.*"), *tmp_path.glob(".buna-*")]


def test_training_learns_and_repeats(buna, tmp_path):
    command = f"{TRAIN} --embedding.learning-rate=0.004 'ark:cat egs egs egs |'"
    buna(f"{command}; mv 1.raw first.raw; {command}")
    assert objective(buna, "0.raw", "0.mat") < -5 < -1.5 < objective(buna, "1.raw", "1.mat")
    assert (tmp_path / "first.raw").read_bytes() == (tmp_path / "1.raw").read_bytes()


def test_sampling_estimates_the_exact_figure(buna):
    log = buna(f"""
        {TRAIN} ark:egs; rnnlm-get-sampling-lm --vocab-size={WORDS} text lm
        rnnlm-compute-prob 1.raw 1.mat ark:egs
        {EGS} --num-samples=24 lm text ark:- | rnnlm-compute-prob 1.raw 1.mat ark:-""").stderr
    pattern = r"Overall objf.*exact = \(\S+ \+ (\S+)\)"
    _, exact, estimate = map(float, re.findall(pattern, log))
    assert estimate == pytest.approx(exact, abs=0.03)
    assert estimate != 0


def test_the_print_interval(buna):
    log = buna(f"{TRAIN} --print-interval=40 ark:egs").stderr
    count = int(re.search(r"Overall objf .* in (\d+) minibatches", log)[1])
    intervals = [
        (int(a), int(b)) for a, b in re.findall(r"Objf for minibatches (\d+) to (\d+)", log)
    ]
    assert intervals == [(first, min(first + 40, count) - 1) for first in range(0, count, 40)]


def test_dropout_test_mode(buna):
    buna("""sed '$i dropout-layer name=e' xconfig | rnnlm-init - drop.raw""")
    scoring = objective(buna, "drop.raw", "0.mat")
    assert abs(objective(buna, "drop.raw", "0.mat", "--dropout-test-mode=false") - scoring) > 1e-3


def test_self_repair_revives_a_dead_unit(buna):
    def bias_after(scale):
        buna(f"""
            sed 's/self-repair-scale=0/self-repair-scale={scale} ng-affine-options=bias-mean=-9/' \
              xconfig | rnnlm-init - 0.raw; {TRAIN} ark:egs""")
        before, after = (read_parameters(buna, f"{n}.raw")["a.affine"][:, -1] for n in (0, 1))
        return after - before

    assert not bias_after(0).any()
    assert (bias_after(0.001) > 0.002).all()


@pytest.mark.parametrize(
    "examples, cause",
    [
        ("'ark:cat egs; exit 3 |'", "exit"),
        ("'ark:head -c 5000 egs |'", "minibatch-"),
        ("ark:/dev/null", "no examples"),
        (f"'ark:{EGS} --vocab-size=41 text ark:- |'", "41 words, but 0.mat has 40"),
    ],
)
def test_bad_examples_give_no_result(buna, tmp_path, examples, cause):
    assert cause in buna.refuses(f"{TRAIN} {examples}")
    assert nothing_written(tmp_path)
    assert cause in buna.refuses(f"rnnlm-compute-prob 0.raw 0.mat {examples} >result")
    assert (tmp_path / "result").read_text() == ""


def test_parts_of_other_models_are_refused(buna, tmp_path):
    write_matrix(tmp_path / "wide.mat", np.ones((WORDS, 13)))
    message = buna.refuses(f"{TRAIN} --read-embedding=wide.mat ark:egs")
    assert "wide.mat has dimension 13" in message and "0.raw" in message
    (tmp_path / "feats").write_text("0\n1 40 1.0\n")
    message = buna.refuses(f"{TRAIN} --read-sparse-word-features=feats ark:egs")
    assert "feats:2" in message and "0.mat" in message


def test_a_rate_a_thousand_times_too_high_ends_the_run_early_with_no_model(buna, tmp_path):
    result = buna.run(f"""
        sed 's/^output-layer.*/& max-change=0/' xconfig | rnnlm-init - - |
          rnnlm-copy --learning-rate=4 - 0.raw
        {TRAIN} --rnnlm.max-param-change=0 --embedding.learning-rate=10 ark:egs""")
    assert "diverged" in result.stderr and result.returncode == 255
    assert "minibatches 20 to" not in result.stderr
    assert nothing_written(tmp_path)


def test_an_error_does_not_wait_for_a_quiet_pipe(buna, tmp_path):
    write_matrix(tmp_path / "0.mat", np.full((WORDS, 12), 3.4e38))
    # The shell holds the FIFO open, so its end never comes.
    message = buna.refuses(f"""
        mkfifo fifo; exec 3<>fifo; head -12 text | {EGS} - ark:- >&3
        timeout 60 {TRAIN} --print-interval=1 ark,bg:fifo""")
    assert "not finite" in message


def test_a_mistyped_output_is_refused_before_training(buna):
    assert "Objf" not in buna.run(f"{TRAIN} --write-rnnlm=no/such/folder ark:egs").stderr
    assert "no/such" in buna.refuses(f"{TRAIN} --write-embedding=no/such/folder ark:egs")


def test_one_failed_output_keeps_the_other_from_appearing(buna, tmp_path):
    assert "/dev/full" in buna.refuses(f"{TRAIN} --write-embedding=/dev/full ark:dev")
    assert nothing_written(tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        "--rnnlm.momentum=1",
        "--den-term-limit=-0.1",
        "--print-interval=0",
        "--embedding.natural-gradient-rank=0",
        "--rnnlm.backstitch-training-interval=0",
    ],
)
def test_options_out_of_range_are_refused(buna, option):
    assert option in buna.refuses(f"{TRAIN} {option} ark:dev")


def test_kaldi_trains_a_model_of_mixed_layers_as_we_do(buna, kaldi, tmp_path):
    buna(f"{TRAIN} ark:egs; mv 1.raw 0.raw; mv 1.mat 0.mat")
    command = f"rnnlm-train {START} --embedding.learning-rate=0.001"
    buna(f"{command} --write-rnnlm=ours.raw --write-embedding=ours.mat ark:dev")
    kaldi(f"{command} --write-rnnlm=kaldi.raw --write-embedding=kaldi.mat ark:dev")
    first, ours, theirs = (
        {**read_parameters(buna, f"{name}.raw"), "embedding": read_matrix(tmp_path / f"{name}.mat")}
        for name in ("0", "ours", "kaldi")
    )
    for name in first:
        error = np.linalg.norm(ours[name] - theirs[name])
        assert error < 0.01 * np.linalg.norm(theirs[name] - first[name]), name
    assert objective(kaldi, "ours.raw", "ours.mat") == pytest.approx(
        objective(buna, "ours.raw", "ours.mat"), abs=1e-4
    )


def test_batch_normalization_trains_and_scores_as_in_kaldi(buna, kaldi, tmp_path):
    layers = "relu-batchnorm-layer name=a dim=14 input=Append(0, IfDefined(-1)) self-repair-scale=0"
    first, *_, last = XCONFIG.splitlines()
    (tmp_path / "xconfig").write_text(f"{first}\n{layers} target-rms=0.5\n{last}\n")
    buna("rnnlm-init xconfig - | rnnlm-copy --learning-rate=0.004 - 0.raw")
    buna(f"head -200 text | {EGS} - ark:egs")  # over more, rounding takes the two apart
    buna(f"{TRAIN} ark:egs; mv 1.raw ours.raw; mv 1.mat ours.mat")
    kaldi(f"{TRAIN} ark:egs")
    found = {}
    for model in "ours", "1":
        for mode in "true", "false":
            arguments = f"{model}.raw", f"{model}.mat", f"--batchnorm-test-mode={mode}"
            found[model, mode] = objective(buna, *arguments)
            assert found[model, mode] == pytest.approx(objective(kaldi, *arguments), abs=1e-3)
    assert found["ours", "false"] == pytest.approx(found["1", "false"], abs=1e-3)
    assert found["ours", "true"] != found["ours", "false"]
    assert found["ours", "true"] > found["1", "true"] - 0.01

    kaldi("nnet3-average --weights=0.3:0.5:0.2 0.raw 1.raw ours.raw theirs.raw")
    buna("rnnlm-average --weights=0.3:0.5:0.2 0.raw 1.raw ours.raw mean.raw")
    wanted = objective(buna, "theirs.raw", "1.mat")
    assert objective(buna, "mean.raw", "1.mat") == pytest.approx(wanted, abs=1e-3)

    # In test mode, training goes by the stored statistics and keeps them.
    buna("rnnlm-copy --binary=false 1.raw - | sed 's/<TestMode> F/<TestMode> T/' >0.raw")
    buna(f"cp 1.mat 0.mat; {TRAIN} ark:egs")
    ours = objective(buna, "1.raw", "1.mat")
    kaldi(f"{TRAIN} ark:egs")
    assert ours == pytest.approx(objective(buna, "1.raw", "1.mat"), abs=1e-3)
