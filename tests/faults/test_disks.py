"""A disk that is full, at each write and for real, and standard output that leads to one."""

import math
import mmap
import re
import shlex
import subprocess

import pytest
from recipe_folder import UTILS

from .jobs import CLASSIFYING, FITTING, JOBS, TRAINERS, WRITERS, by_job
from .lab import is_temporary
from .recovery import OLD, check_recovery, experiment_in, last_model_in


def check_full(lab, job, outcome, reason="No space left on device"):
    assert reason in outcome.message
    assert job == FITTING or not any(map(is_temporary, outcome.files))
    check_recovery(lab, job, outcome.files)


@pytest.mark.some_jobs
@by_job(WRITERS)
def test_no_room_from_each_step_on(lab, trials, job):
    resumes = job in TRAINERS
    older = dict.fromkeys(lab.undisturbed(job)[1], OLD)
    steps = [step for step, (call, *_) in enumerate(lab.steps(job), 1) if call != "remove"]
    for step in trials.some("Full disk from a change to a file on", steps, 1 + 3 * resumes):
        like_nfs = {"like_nfs": 1} if step % 2 else {}
        lab.clear({} if resumes or step % 3 else older)
        outcome = lab.go_on(lab.stepping(job.command(), full_at_step=step, **like_nfs))
        if outcome.status == 0 and (like_nfs or step % 3 == 0):  # then there are fewer steps
            outcome = lab.run(lab.stepping(job.command(), full_at_step=step))
        check_full(lab, job, outcome)


@pytest.fixture(scope="session")
def can_mount(tmp_path_factory):
    mount = ["mount", "-t", "tmpfs", "none", tmp_path_factory.mktemp("disk")]
    return subprocess.run(["unshare", "-rm", *mount], capture_output=True).returncode == 0


def sizes_left_by(lab, command):
    assert lab.run(command).status == 0
    files = (path for path in lab.out.rglob("*") if path.is_file() and not path.is_symlink())
    return [path.stat().st_size for path in files]


def too_few_pages(sizes):
    return range(sum(math.ceil(size / mmap.PAGESIZE) for size in sizes))


def on_small_disk(command, pages):
    """out/ is a file system with so many free pages, which only this command sees."""
    script = f"""
        mount -t tmpfs -o size={(pages + 1) * mmap.PAGESIZE} none out; echo >out/ballast
        ({command}); status=$?
        rm out/ballast; cp -a out scratch; umount out; cp -a scratch/out .; exit $status"""
    return f"unshare -rm bash -c {shlex.quote(script)}"


@pytest.mark.some_jobs
@by_job(WRITERS)
def test_a_disk_that_fills(lab, trials, job, can_mount):
    """Where nothing may be mounted, a limit on the size of files stands in."""
    lab.undisturbed(job)
    sizes = sizes_left_by(lab, job.command())
    if can_mount:
        for free in trials.some("Full disk: a small tmpfs", too_few_pages(sizes), 1):
            check_full(lab, job, lab.run(on_small_disk(job.command(), free)))
    limits = sorted({(size - 1) // 1024 for size in sizes if 0 < size < max(sizes)} | {0})
    for limit in trials.some("Full disk: a limit on file size", limits, not can_mount):
        check_full(lab, job, lab.run(f"ulimit -f {limit}; {job.command()}"), "File too large")


@pytest.mark.all_faults_only
def test_a_recipe_on_a_disk_that_fills(lab, trials, can_mount):
    exp = lab.out / "exp"
    prepare = f"'{UTILS}/rnnlm/prepare_rnnlm_dir.sh' --words-per-split 300 --sampling false"
    train = f"'{UTILS}/rnnlm/train_rnnlm.sh' --num-epochs 1 --stage {{}} out/exp"
    both = f"""set -e; cp text/*.txt scratch
        {prepare} scratch config out/exp; touch scratch/.prepared; {train.format(0)}"""
    sizes = sizes_left_by(lab, both)
    wanted = experiment_in(exp)
    for free in trials.some("Full disk: the recipe scripts", too_few_pages(sizes)[::3], 1):
        outcome = lab.run(on_small_disk(both, free) if can_mount else f"ulimit -f 8; {both}")
        assert outcome.status != 0
        assert re.search("No space left|File too large|a job failed", outcome.log)
        assert "Traceback" not in outcome.log
        prepared = (lab.folder / "scratch/.prepared").exists()
        assert lab.go_on(train.format(last_model_in(exp)) if prepared else both).status == 0
        assert experiment_in(exp) == wanted


def test_the_spool_names_its_folder(lab):
    outcome = lab.run(f"ulimit -f 0; {FITTING.command()}")
    assert "cannot write a temporary file in out/model: File too large" in outcome.message


@pytest.mark.some_jobs
@by_job(job for job in [CLASSIFYING, *JOBS] if job.to_standard_output)
def test_standard_output_on_a_full_disk(lab, trials, job):
    for command in trials.some("Full disk: standard output", job.to_standard_output, 1):
        outcome = lab.run(f"{command} >/dev/full")
        assert "cannot write standard output: No space left" in outcome.message
