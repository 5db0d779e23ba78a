import os
import signal
import threading

import buna
import pytest
from integration.manual import example


def test_progress_hears_of_every_step_on_this_thread(train):
    seen = []
    train("watched", epochs=2, progress=lambda p: seen.append((p, threading.current_thread())))
    assert [progress.step for progress, _ in seen] == list(range(1, len(seen) + 1))
    assert {thread for _, thread in seen} == {threading.current_thread()}
    assert seen[-1][0].fraction == pytest.approx(1, abs=0.05)
    assert seen[-1][0].epochs == pytest.approx(2, abs=0.1)


def test_ctrl_c_leaves_a_checkpoint_to_resume_from(train):
    def interrupt(_):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train("stopped", epochs=100_000, progress=interrupt)
    steps = []

    def give_up(progress):
        steps.append(progress.step)
        raise LookupError

    with pytest.raises(LookupError):
        train("stopped", epochs=100_000, resume=True, progress=give_up)
    assert len(steps) == 1 and steps[0] > 1


def test_ctrl_c_while_it_waits_for_text(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    finished, cancelled = threading.Event(), []

    def hold_the_pipe_open():
        with open(tmp_path / "pipe", "w"):
            os.kill(os.getpid(), signal.SIGINT)
            cancelled.append(finished.wait(120))

    writer = threading.Thread(target=hold_the_pipe_open, daemon=True)
    writer.start()
    with pytest.raises(KeyboardInterrupt):
        buna.fit(tmp_path / "pipe", tmp_path / "model")
    finished.set()
    writer.join()
    assert cancelled == [True]


def test_keywords_go_through_the_programs_parser(home, train, tmp_path):
    texts = [home / "train.txt", str(home / "dev.txt")]
    options = {"xconfig": home / "xconfig", "weights": [1, 0.5], "reverse": True, "dev": None}
    assert buna.fit(texts, tmp_path / "--it's a model", epochs=0.5, **options).reversed
    with pytest.raises(buna.Error, match="unknown option --no-such"):
        train("never", no_such=1)
    with pytest.raises(buna.Error, match="--epochs needs"):
        train("never", epochs="many")
    with pytest.raises(buna.Error, match="--resume"):
        buna.fit(texts, tmp_path / "--it's a model")


def test_the_manual(home, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dev.txt").symlink_to(home / "dev.txt")
    (tmp_path / "train.txt").symlink_to(home / "dev.txt")
    names = {}
    for heading in "Training", "Scoring", "Code written for KenLM":
        exec(example("python.md", heading, "python"), names)
    assert names["rows"].shape == (2, len(names["model"].vocabulary))
    assert 1 < float(capsys.readouterr().out.split()[0]) < 100
