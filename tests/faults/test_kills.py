"""SIGKILL at each change to a file and at random moments, and what a power cut would leave."""

import itertools
import os
import time

import pytest
from recipe_folder import TRAIN, link_scripts, prepare

from .jobs import CLASSIFYING, FITTING, JOB, TRAINERS, WRITERS, Job, by_job
from .lab import KILLED, files_in, is_temporary
from .recovery import OLD, RECORDS, check_fit, check_recovery, experiment_in, last_model_in


@pytest.mark.some_jobs
@by_job(WRITERS)
def test_a_kill_at_each_step(lab, trials, job):
    resumes = job in TRAINERS
    older = dict.fromkeys(lab.undisturbed(job)[1], OLD)
    steps = range(1, len(lab.steps(job)) + 1)
    faults = itertools.product(steps, [False] if resumes else [False, True])
    for step, replaces in trials.some("Kill at a change to a file", faults, 1 + 7 * resumes):
        lab.clear(older if replaces else {})
        killed = lab.go_on(lab.stepping(job.command(), kill_at_step=step))
        assert killed.status in KILLED or replaces  # which makes no folders, so has fewer steps
        loose = [name for name in killed.files if ".buna-staged/" not in name]
        assert resumes or sum(map(is_temporary, loose)) <= replaces
        if len(loose) < len(killed.files):  # the next run clears a set that was being written
            lab.clear(killed.files)
            assert not any(".buna-staged/" in name for name in lab.go_on(job.command()).files)
        check_recovery(lab, job, killed.files)


def test_temporary_files_do_not_pile_up_where_all_files_need_names(lab, trials):
    lab.undisturbed(FITTING)
    seen = set()
    lab.clear()
    for step in trials.some("Kill at a change to a file", range(1, 60), 8):
        lab.go_on(lab.stepping(FITTING.command(), like_nfs=1, kill_at_step=step))
        temporaries = {path.name for path in lab.out.glob("model/.buna-*")}
        assert len(temporaries) <= 2
        seen |= temporaries
    assert seen
    check_recovery(lab, FITTING, files_in(lab.out))


def killed_runs(lab, trials, command, count, start_afresh):
    """Yields what each of `count` runs left, which were killed at random moments."""
    start_afresh()
    began = time.monotonic()
    assert lab.go_on(command).status == 0
    span = time.monotonic() - began
    while count > 0:
        start_afresh()
        outcome = lab.go_on(command, kill_after=trials.random.uniform(1e-4, span))
        if outcome.status == 0:
            span *= 0.9
            continue
        assert outcome.status in KILLED, outcome.log
        count -= 1
        yield outcome.files


@by_job([CLASSIFYING, JOB["train"], JOB["export-packed"], JOB["export-onnx"], JOB["export-vosk"]])
def test_a_kill_at_a_random_moment(lab, trials, job):
    lab.undisturbed(job)
    for files in killed_runs(lab, trials, job.command(), 20 if trials.everything else 1, lab.clear):
        trials.count("Kill at a random moment: nnet-train, rnnlm-train, rnnlm-export")
        check_recovery(lab, job, files)


def test_a_fit_that_is_killed_again_and_again(lab, trials):
    job = Job("fit", FITTING.template.replace("--epochs=12", "--epochs=30"))
    lab.undisturbed(job)

    def start():
        """Mostly from where the last kill left it."""
        lab.clear()
        if (lab.folder / "killed").exists() and trials.random.random() < 0.7:
            lab.shell("cp -a killed/. out")

    lab.shell("rm -rf killed")
    for files in killed_runs(lab, trials, job.command(), 100 if trials.everything else 3, start):
        trials.count("Kill at a random moment: rnnlm-fit")
        lab.shell("rm -rf killed; cp -a out killed")
        check_fit(lab, job, files)


@pytest.mark.all_faults_only  # no seed repeats the moment, among so many processes
def test_a_recipe_that_is_killed_goes_on_from_its_last_model(lab, trials, buna):
    recipe = link_scripts(buna)
    exp = prepare(recipe)
    recipe("mv exp prepared")
    train = f"{TRAIN} --num-epochs 1.4 --num-jobs-final 3"
    recipe(f"cp -r prepared exp; {train} exp; mv exp whole")
    wanted = experiment_in(buna.folder / "whole")

    def start():
        recipe("rm -rf exp; cp -r prepared exp")

    command = f"cd '{buna.folder}'; {train} exp"
    for _ in killed_runs(lab, trials, command, 15 if trials.everything else 1, start):
        trials.count("Kill at a random moment: train_rnnlm.sh")
        stage = last_model_in(exp)
        (exp / ".buna-1.tmp").touch()  # as on NFS
        recipe(f"{train} --stage {stage} exp")
        assert experiment_in(exp) == wanted


@by_job([*TRAINERS, JOB["export-packed"]])
def test_a_power_cut_would_lose_no_model(lab, job):
    """A disk keeps only what fsync has seen: a file's bytes, or the names in a folder."""
    unsynced_files, unsynced_names = set(), set()

    def is_dispensable(path):
        return is_temporary(path) or path.endswith(RECORDS[:3])

    for call, *paths in lab.steps(job):
        path, source = (os.path.join(lab.folder, path) for path in paths)
        if call == "write":
            unsynced_files.add(path)
        elif call == "fsync":
            unsynced_files.discard(path)
            unsynced_names = {name for name in unsynced_names if os.path.dirname(name) != path}
        elif is_dispensable(path):
            if source in unsynced_files:
                unsynced_files.add(path)
        elif call == "remove":
            assert not unsynced_names, f"{path} goes before its successor is on the disk"
        elif path != str(lab.out / "model"):
            assert source not in unsynced_files, f"{path} is named before it is on the disk"
            if path.endswith(("/best", "model/final.raw")):
                assert not unsynced_names, f"{path} leads to what may be lost"
            unsynced_names.add(path)
    assert any(call == "name" for call, *_ in lab.steps(job))
    assert not unsynced_names
