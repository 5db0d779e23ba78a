"""The learners' flags in rnnlm-fit, and Paddle's parameter files."""

import random
import signal
import struct

import pytest
import toy_text
from processes import stop_midway
from results import metrics, summary
from test_fit import FIT, model_bytes, texts  # noqa: F401

LEARNERS = [
    "sgd",
    "momentum",
    "nesterov",
    "adagrad",
    "fsadagrad",
    "rmsprop",
    "adadelta",
    "adam",
    "adamax",
    "adamw",
    "muon",
]
# Each learner resumes with noise and a penalty that rows owe, and with some of these.
EXTRAS = {
    "sgd": "--natural-gradient --backstitch-scale=0.3 --backstitch-interval=3",
    "momentum": "--momentum=0.5,0.9 --clip=0.01",
    "nesterov": "--momentum=1000/tau --max-change=1",
    "adagrad": "--proximal --l2=1e-5",
    "rmsprop": "--variance-momentum=0.9 --mean-gradient --epsilon=1e-10",
    "adadelta": "--proximal --l2=1e-6 --regularize-interval=7",
    "adam": "--natural-gradient --clip-norm=0.1",
    "adamax": "--learning-rate=0.02x2,0.01 --backstitch-scale=0.2",
    "muon": "--prune=0.3",
}


def parameter(path):
    """The values of a file, and the whole numbers after them."""
    data = path.read_bytes()
    version, size, count = struct.unpack_from("=iIQ", data)
    assert (version, size) == (0, 4)
    rest = (len(data) - 16) // 4 - count
    fields = struct.unpack_from(f"={count}f{rest}i", data, 16)
    return list(fields[:count]), list(fields[count:])


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_killed_run_resumes_to_the_same_bytes(buna, tmp_path, learner):
    # Rare words, for rows that most minibatches leave out.
    rare = "".join(f"the cat near w{n} sleeps\n" for n in range(40))
    (tmp_path / "train").write_text(toy_text.text(500, 1) + rare, encoding="utf-8")
    command = (
        f"{FIT} --num-threads=1 --learner={learner} --noise=1e-4 --l1=1e-7 "
        f"{EXTRAS.get(learner, '')} --epochs=8 --dev=dev --resume train"
    )
    buna(f"{command} whole")
    assert summary(buna, "whole")["perplexity"] < 4  # a unigram model has about 20

    def has_evaluated_twice():
        record = tmp_path / "parts/metrics.jsonl"
        return record.exists() and record.read_text().count("\n") >= 2

    stop_midway(buna, command, "parts", has_evaluated_twice, signal.SIGKILL)
    log = buna(f"{command} parts").stderr
    assert "Resuming after" in log and "Resuming after 0.00" not in log
    assert model_bytes(tmp_path / "parts") == model_bytes(tmp_path / "whole")


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_default_rate_bears_a_short_run(buna, tmp_path, learner):
    chooser = random.Random(1)
    words = ["".join(chooser.choices("aeiourstln", k=5)) for _ in range(900)]
    zipf = [1 / rank for rank in range(1, len(words) + 1)]
    lines = [" ".join(chooser.choices(words, zipf, k=20)) + "\n" for _ in range(300)]
    (tmp_path / "train").write_text("".join(lines))
    buna(f"rnnlm-fit --use-gpu=no --learner={learner} --epochs=1 --max-rollbacks=0 train model")
    assert metrics(tmp_path / "model")[-1]["dev_perplexity"] < 400


def test_groups_freeze_prune_and_choose_learners(buna, tmp_path):
    groups = "--groups='lstm.* rate-factor=0; embedding learner=adagrad; output.* prune=0.75'"
    for epochs in (1, 2):
        buna(f"""
            {FIT} --epochs={epochs} {groups} train model{epochs}
            rnnlm-copy --write-parameters=pass{epochs} model{epochs}/final.raw /dev/null""")
    for name, frozen in [("lstm.W_all", True), ("output.affine", False)]:
        first, second = (parameter(tmp_path / f"pass{epochs}" / name) for epochs in (1, 2))
        assert (first == second) == frozen
    values, _ = parameter(tmp_path / "pass2/output.affine")
    assert values.count(0) / len(values) == pytest.approx(0.75, abs=0.002)

    assert "--groups=" in buna.refuses(f"{FIT} --resume train model1")
    assert "lstm.W_all" in buna.refuses(f"{FIT} --groups='gru l1=1' train model")
    assert "--epochs" in buna.refuses(f"{FIT} --learning-rate=0.1,0 train model")
    assert "--l2" in buna.refuses(f"{FIT} --learner=adagrad --weight-decay=0.1 train model")


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--rate-factor=0", "nothing to train"),
        ("--freeze=network --groups='embedding rate-factor=0'", "nothing to train"),
        ("--learning-rate=500/tau", "only a momentum"),
        ("--learner=sgd --variance-momentum=0.9", "--variance-momentum would do nothing"),
        ("--learner=fsadagrad --epsilon=1e-3", "--epsilon would do nothing"),
        ("--learner=adamax --inner-epsilon", "--inner-epsilon would do nothing"),
        ("--average-multiplier", "needs adagrad or rmsprop"),
        ("--learner=adam --muon-momentum=0.5", "needs muon"),
        ("--groups='embedding rmsprop-inc=2'", "needs rmsprop"),
        ("--proximal", "needs --l1 or --l2"),
        ("--l2=1e-6 --regularize-interval=4", "--proximal and --l2"),
        ("--backstitch-interval=4", "needs --backstitch-scale"),
        ("--groups='embedding learner=adagrad' --embedding-decay=0.1", "--l2"),
        ("--learner=adam --groups='embedding learner=adamw' --weight-decay=0.1", "--l2"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(buna, flags, message):
    assert message in buna.refuses(f"{FIT} {flags} train model")


def test_a_group_may_be_the_only_user_of_a_flag(buna, tmp_path):
    buna(f"""
        {FIT} --epochs=0.1 --rmsprop-inc=2 --groups='embedding learner=rmsprop' train outside
        {FIT} --epochs=0.1 --groups='embedding learner=rmsprop rmsprop-inc=2' train inside
        {FIT} --epochs=0.1 --groups='embedding learner=rmsprop' train without""")
    outside, inside, without = (model_bytes(tmp_path / m) for m in ("outside", "inside", "without"))
    assert outside == inside != without


def test_a_learner_has_the_presets_decay_in_a_group_too(buna, tmp_path):
    buna(f"{FIT} --epochs=0.3 --learner=adamw train all")
    buna(f"{FIT} --epochs=0.3 --learner=adam --groups='* learner=adamw' train group")
    assert model_bytes(tmp_path / "all") == model_bytes(tmp_path / "group")


def test_the_average_is_of_weights_that_have_paid_their_penalties(buna, tmp_path):
    buna(f"""
        {FIT} --epochs=0.4 --average=0.5 --l1=0.01 --regularize-interval=9999 --dev=train train m
        rnnlm-copy --write-parameters=pass m/final.raw /dev/null""")
    values, _ = parameter(tmp_path / "pass/lstm.W_all")
    assert values.count(0) > 0.1 * len(values)


def test_the_rate_follows_its_schedule(buna, tmp_path):
    buna(f"{FIT} --epochs=4 --learning-rate=1e-9x2,0.006 --dev=dev train model")
    rows = metrics(tmp_path / "model")
    early = [row["dev_perplexity"] for row in rows if row["epochs"] < 2]
    assert min(early) > 10 > 3 > rows[-1]["dev_perplexity"]


def test_parameter_files_hold_a_network_dense_or_sparse(buna, tmp_path):
    buna(f"""
        {FIT} --epochs=1 --prune=0.9 train model
        rnnlm-copy --write-parameters=dense model/final.raw /dev/null
        rnnlm-copy --write-parameters=csr --sparse-parameters model/final.raw /dev/null
        rnnlm-init --read-parameters=csr xconfig - | rnnlm-copy --write-parameters=back - /dev/null
        """)
    dense, csr = (tmp_path / form / "lstm.W_all" for form in ("dense", "csr"))
    assert csr.stat().st_size < dense.stat().st_size / 4
    for path in dense.parent.iterdir():
        assert parameter(tmp_path / "back" / path.name) == parameter(path)
    (values, structure), rows = parameter(csr), 96
    assert structure[0] == 0 and structure[rows] == len(values) == len(structure) - rows - 1


@pytest.fixture
def affine(buna, tmp_path):
    """Returns the values that a 2 x 3 parameter gets from a file, or the error."""
    (tmp_path / "small").write_text(
        "input dim=2 name=input\n"
        "output-layer name=output dim=2 include-log-softmax=false param-stddev=1 bias-stddev=1\n"
    )
    (tmp_path / "in").mkdir()

    def load(data, flags=""):
        if data is not None:
            (tmp_path / "in/output.affine").write_bytes(data)
        result = buna.run(f"rnnlm-init --read-parameters=in {flags} small raw")
        if result.returncode != 0:
            assert result.returncode == 255
            return result.stderr
        buna("rnnlm-copy --write-parameters=out raw /dev/null")
        return parameter(tmp_path / "out/output.affine")[0]

    return load


def pack(values, structure=(), version=0, size=4, count=None):
    head = struct.pack("=iIQ", version, size, len(values) if count is None else count)
    return head + struct.pack(f"={len(values)}f{len(structure)}i", *values, *structure)


def test_a_missing_parameter_follows_the_policy(affine):
    assert "in has no output.affine" in affine(None)
    assert affine(None, "--missing-parameters=zero") == [0] * 6
    assert len(set(affine(None, "--missing-parameters=rand"))) == 6
    assert "fail, rand or zero" in affine(None, "--missing-parameters=guess")


def test_every_form_is_read_and_damage_is_never_excused(affine):
    wanted = [0, 1, 0, 2, 0, 3]
    assert affine(pack(wanted)) == wanted
    assert affine(pack([1, 2, 3], [0, 1, 3, 1, 0, 2])) == wanted
    assert affine(pack([2, 1, 3], [1, 0, 1, 0, 1, 2, 3])) == wanted
    for data, message in [
        (b"", "cut short"),
        (pack(wanted)[:-1], "cut short"),
        (pack(wanted) + b"\0", "not the structure"),
        (pack(wanted, version=1), "version 1"),
        (pack(wanted, size=8), "8 bytes"),
        (pack(wanted[:5]), "5 values, but the parameter is 2 x 3"),
        (pack(wanted, count=1 << 60), "the parameter is 2 x 3"),
        (pack([1, 2, 3], [0, 1, 3, 1, 0, 3]), "not the structure"),
        (pack([1, 2, 3], [0, 4, 3, 1, 0, 2]), "not the structure"),
        (pack([float("nan")] * 6), "inf or nan"),
    ]:
        error = affine(data, "--missing-parameters=zero")
        assert "in/output.affine" in error and message in error
