"""rnnlm-fit under mpirun. tests/integration/test_schedulers.py has srun."""

import json
import os
import shutil
import signal

import numpy as np
import pytest
import toy_text
from integration.manual import example
from processes import Background

FIT = (
    "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --minibatch-size=128 --num-samples=4 "
    "--dev=dev --precision=fp32"  # rounding depends on how a minibatch is split
)
NATURAL = "--natural-gradient --learner=sgd --learning-rate=1"
REGULARIZERS = (
    "--sequence-dropout=0.1 --word-dropout=0.1 --weight-dropout=0.2 --activation-penalty=1 "
    "--temporal-penalty=1 --embedding-decay=0.1 --average=0.5"
)


@pytest.fixture(autouse=True)
def texts(tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(500, 1), encoding="utf-8")
    (tmp_path / "dev").write_text(toy_text.text(50, 2), encoding="utf-8")


def last_metrics(folder):
    return json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])


def assert_same_model(buna, a, b):
    scores = [np.array(buna(f"rnnlm-score {m} dev").stdout.split(), float) for m in (a, b)]
    np.testing.assert_allclose(*scores, atol=2e-3)
    one, other = (last_metrics(buna.folder / model) for model in (a, b))
    for name in ("step", "tokens", "train_perplexity", "dev_perplexity"):
        assert one[name] == pytest.approx(other[name], rel=1e-3)


@pytest.mark.parametrize(
    "ranks, options",
    [
        (2, f"--epochs=3 {REGULARIZERS}"),
        # Some ranks have no sequence, and the embedding's columns do not divide evenly.
        (5, "--epochs=0.2 --minibatch-size=40 --num-samples=0 --learner=adam --l1=1e-5"),
        (2, "--epochs=1 --learner=adagrad --average-multiplier --backstitch-scale=0.3"),
        (2, "--epochs=1 --freeze=embedding"),
        (2, f"--epochs=1 {NATURAL} --backstitch-scale=0.3"),
        (5, f"--epochs=0.1 --minibatch-size=40 {NATURAL}"),
        (2, "--epochs=1 --average=0.5 --l1=1e-4 --regularize-interval=5"),
    ],
)
def test_ranks_give_the_model_of_one(buna, mpirun, ranks, options):
    buna(f"{FIT} {options} train one")
    log = buna(f"{mpirun(ranks)} {FIT} {options} train several").stderr
    assert_same_model(buna, "one", "several")
    assert log.count("Wrote several") == 1


def test_the_manuals_command(buna, mpirun):
    command = example("clusters.md", "Training on several ranks").replace("mpirun -n 2", mpirun(2))
    buna("head -20 train >train.txt; head -5 dev >dev.txt")
    assert "Wrote exp/model" in buna(command.replace("--dev", "--epochs=1 --dev")).stderr


@pytest.mark.parametrize("options", [REGULARIZERS, NATURAL])
def test_one_worker_with_a_count_of_one_is_serial_training(buna, mpirun, tmp_path, options):
    buna(f"{FIT} --epochs=2 {options} train one")
    buna(f"{mpirun(2)} {FIT} --epochs=2 {options} --async-count=1 train worker")
    assert_same_model(buna, "one", "worker")
    tables = [(tmp_path / m / "feat_embedding.final.mat").read_bytes() for m in ("one", "worker")]
    assert tables[0] == tables[1]


@pytest.mark.parametrize("count, margin", [(1, 0.05), (2, 0.1)])
def test_two_workers_learn_nearly_as_well(buna, mpirun, tmp_path, count, margin):
    """The usual gaps are 0.2% and 4%."""
    buna(f"{FIT} --epochs=12 train one")
    buna(f"{mpirun(3)} {FIT} --epochs=12 --async-count={count} --async-in-order train workers")
    one, workers = last_metrics(tmp_path / "one"), last_metrics(tmp_path / "workers")
    assert workers["tokens"] == one["tokens"]
    assert workers["dev_perplexity"] == pytest.approx(one["dev_perplexity"], rel=margin)


def test_workers_repeat_in_order_and_see_all_the_text_in_any(buna, mpirun, tmp_path):
    for model, in_order in ("first", True), ("again", True), ("free", False):
        buna(
            f"{mpirun(3)} {FIT} --epochs=2 --async-count=2 --async-in-order={in_order} "
            f"train {model}"
        )
    first, again, free = (last_metrics(tmp_path / model) for model in ("first", "again", "free"))
    assert first["dev_perplexity"] == again["dev_perplexity"]
    assert free["tokens"] == first["tokens"]
    assert "needs --async-count" in buna.refuses(f"{FIT} --async-in-order train model")


def test_all_ranks_roll_back(buna, mpirun):
    options = "--epochs=2 --learner=sgd --learning-rate=8000"
    logs = [
        buna(f"{how} {FIT} {options} train m{i}").stderr for i, how in enumerate(["", mpirun(2)])
    ]
    assert logs[0].count("going back") == logs[1].count("going back") > 0


def log_after_signal(buna, mpirun, number, options=""):
    """Of a long run on two ranks, whose second gets the signal after the first evaluation."""
    rank = """bash -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' rank"""
    with Background(buna, f"{mpirun(2)} {rank} {FIT} --epochs=600 {options} train model") as run:
        run.wait_until((buna.folder / "model/best").exists)
        os.kill(int((buna.folder / "pid.1").read_text()), number)
        assert run.status() != 0
    return run.log()


@pytest.mark.parametrize("options", ["", "--async-count=3"])
def test_a_signal_to_any_rank_writes_a_checkpoint(buna, mpirun, options):
    log = log_after_signal(buna, mpirun, signal.SIGUSR1, options)
    epochs = log.split("stopped after ")[1].split()[0]
    log = buna(f"{FIT} --resume --epochs={float(epochs) + 0.1} train model").stderr
    assert f"Resuming after {epochs} epochs" in log


def test_resuming_with_another_number_of_ranks(buna, mpirun, tmp_path):
    buna(f"{mpirun(2)} {FIT} --epochs=1 train one")
    shutil.copytree(tmp_path / "one", tmp_path / "three", symlinks=True)
    buna(f"{FIT} --epochs=2 --resume train one")
    buna(f"{mpirun(3)} {FIT} --epochs=2 --resume train three")
    assert_same_model(buna, "one", "three")


def test_a_lost_rank_ends_the_job(buna, mpirun):
    buna.env["BUNA_RANK_TIMEOUT"] = "3"
    log = log_after_signal(buna, mpirun, signal.SIGSTOP)
    assert "is lost: it has been silent for 3 seconds" in log


def test_a_program_in_the_shell_of_srun_pty_is_one_rank(buna, mpirun):
    buna.env.update(SLURM_STEP_NUM_TASKS="4", SLURM_PTY_PORT="1", PMI_SIZE="4")
    assert "ranks" not in buna(f"{FIT} --epochs=0.1 train one").stderr
    del buna.env["PMI_SIZE"]
    assert "2 ranks" in buna(f"{mpirun(2)} {FIT} --epochs=0.1 train two").stderr


def test_refusals(buna, mpirun):
    for command, message in [
        (f"{FIT} --async-count=1 train model", "needs a master and a worker"),
        (f"{mpirun(2)} {FIT} - model", "must be in files"),
        (f"{mpirun(1)} {FIT} train model : -n 1 {FIT} --seed=1 train model", "differ in options"),
    ]:
        assert message in buna.refuses(command)
