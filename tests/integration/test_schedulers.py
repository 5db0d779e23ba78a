"""slurm.pl and queue.pl on real Slurm and Grid Engine, which tools/test_cluster.sh starts."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import toy_text
from conftest import BUILD, ROOT, Shell
from manual import examples
from processes import PATIENCE, send, wait_until
from recipe_folder import write_inputs

FIT = "rnnlm-fit --use-gpu=no --xconfig=xconfig --minibatch-size=128 --num-samples=4"
FIT += " --precision=fp32"  # rounding depends on how a minibatch is split
TEST_CLUSTER = ROOT / "tools/test_cluster.sh"
AWKWARD = "a b;$c'd"
# It tells its process id, which is also good outside the cluster's namespaces.
SLEEPER = ["echo", "$$", ">", "pid.JOB", ";", "exec", "sleep", "1000"]


class Cluster:
    def __init__(self, kind, folder):
        self.slurm = kind == "slurm"
        self.enter = folder / "enter"
        self.launcher = ROOT / "utils" / ("slurm.pl" if self.slurm else "queue.pl")

    def __call__(self, *command):
        return subprocess.check_output([self.enter, *command], text=True, timeout=PATIENCE)

    def start(self, folder, *arguments):
        command = [self.enter, "/usr/bin/python3", self.launcher, *arguments]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)

    def run(self, folder, *arguments):
        return finish(self.start(folder, *arguments))

    def cancel(self, job, task):
        self("scancel", f"{job}_{task}") if self.slurm else self("qdel", f"{job}.{task}")

    def queued(self):
        listing = self("squeue", "-h", "-o", "%F") if self.slurm else self("qstat")
        return set(re.findall(r"^\s*(\d+)\b", listing, re.M))

    def wait_for_queue(self, condition):
        wait_until(lambda: condition(self.queued()), interval=0.2)


def started(kind):
    parent = Path(tempfile.mkdtemp(prefix="buna"))  # a socket's path must be short
    subprocess.run([TEST_CLUSTER, "start", kind, parent / "c"], check=True)
    yield Cluster(kind, parent / "c")
    subprocess.run([TEST_CLUSTER, "stop", parent / "c"], check=True)
    shutil.rmtree(parent, ignore_errors=True)  # a daemon's child may still be writing its last


@pytest.fixture(scope="module")
def slurm():
    yield from started("slurm")


@pytest.fixture(scope="module")
def gridengine():
    yield from started("gridengine")


@pytest.fixture(params=["slurm", "gridengine"])
def cluster(request):
    return request.getfixturevalue(request.param)


def finish(process):
    errors = process.communicate(timeout=PATIENCE)[1]
    return process.returncode, errors


def process_of(folder, task):
    file = folder / f"pid.{task}"
    return int(wait_until(lambda: file.exists() and file.read_text()))


def job_of(record):
    pattern = r"^# (?:Submitted batch job|Your job-array) (\d+)"
    return wait_until(lambda: record.exists() and re.search(pattern, record.read_text(), re.M))[1]


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def test_an_array_runs_in_the_recipes_folder(cluster, tmp_path):
    folder = tmp_path / AWKWARD
    folder.mkdir()
    (folder / "path.sh").write_text("export FROM_PATH=yes\n")
    options = ["--mem", "100M", "--num-threads", "2", "--max-jobs-run", "2"]
    command = ["echo", "'JOB'", "$FROM_PATH  $OMP_NUM_THREADS", "|", "cat"]
    result = cluster.run(folder, *options, "JOB=2:3", f"{AWKWARD}%j/log/x.JOB.log", *command)
    assert result == (0, "")
    for task in (2, 3):
        assert re.fullmatch(
            rf"# Running on localhost\n# Started at .+\n# echo '{task}' .+\n{task} yes  2\n"
            r"# Accounting: time=\d+ threads=2\n# Finished at .+ with status 0\n",
            (folder / f"{AWKWARD}%j/log/x.{task}.log").read_text(),
        )


def test_each_way_to_fail_has_its_reason(cluster, tmp_path):
    exits = "case JOB in 1) exit;; 2) exit 3;; esac;"
    submitter = cluster.start(tmp_path, "JOB=1:5", "log/JOB", *exits.split(), *SLEEPER)
    killed, _, vanished = (process_of(tmp_path, task) for task in (3, 4, 5))
    assert submitter.stderr.readline().endswith("log/2: the job exited with status 3\n")
    for process in killed, parent_of(vanished), vanished:
        send(process, signal.SIGKILL)
    cluster.cancel(job_of(tmp_path / "q/job1-5.log"), 4)

    errors = submitter.stderr.read()
    assert submitter.wait() == 1 and errors.endswith(".pl: 4 / 5 failed, log is in log/*\n")
    reasons = dict(re.findall(r"log/(\d): the job (.*)", errors))
    assert reasons["3"].startswith("was killed by SIGKILL")
    # Grid Engine forgets a task as soon as it ends, and kills its processes in any order.
    deleted = ("vanished", "was killed by SIGKILL")
    assert reasons["4"].startswith("was cancelled" if cluster.slurm else deleted)
    assert reasons["5"].startswith("was killed by SIGKILL" if cluster.slurm else "vanished")
    for task in range(2, 6):
        assert re.search(r"with status [1-9]\d*\n\Z", (tmp_path / f"log/{task}").read_text())


def test_a_task_that_vanishes_before_it_starts(cluster, tmp_path):
    (tmp_path / "log").write_text("# Finished at noon with status 0\n")
    hold = ["-b", "now+1hour"] if cluster.slurm else ["-a", "203712310000"]
    submitter = cluster.start(tmp_path, *hold, "log", "true")
    cluster.cancel(job_of(tmp_path / "q/log.log"), 1)
    status, errors = finish(submitter)
    assert status == 1 and re.search("log: the job (vanished|was cancelled)", errors)
    assert "status 0" not in (tmp_path / "log").read_text()


def test_a_stop_signal_cancels_its_own_jobs_only(cluster, tmp_path):
    ours = cluster.start(tmp_path, "--max-jobs-run", "1", "JOB=1:2", "x.JOB.log", *SLEEPER)
    other = cluster.start(tmp_path, "JOB=3", "x.JOB.log", *SLEEPER)
    our_process, other_process = (Path(f"/proc/{process_of(tmp_path, n)}") for n in (1, 3))
    ours.terminate()
    status, errors = finish(ours)
    assert status == -signal.SIGTERM and "its jobs were cancelled" in errors
    cluster.wait_for_queue(lambda jobs: jobs == {job_of(tmp_path / "q/x.3-3.log")})
    wait_until(lambda: not our_process.exists())
    assert other_process.exists() and not (tmp_path / "pid.2").exists()
    other.send_signal(signal.SIGINT)
    assert finish(other)[0] == -signal.SIGINT


@pytest.mark.parametrize("hold", [["requeuehold"], ["requeuehold", "State=SpecialExit"]])
def test_a_task_that_slurm_holds(slurm, tmp_path, monkeypatch, hold):
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    submitter = slurm.start(tmp_path, "JOB=1", "log", *SLEEPER)
    process_of(tmp_path, 1)
    slurm("scontrol", *hold, job_of(tmp_path / "q/log.log") + "_1")
    status, errors = finish(submitter)
    assert status == 1 and "the job cannot start" in errors
    monkeypatch.delenv("SQUEUE_PARTITION")
    slurm.wait_for_queue(lambda jobs: not jobs)


def test_a_refused_submission(cluster, tmp_path):
    status, errors = cluster.run(tmp_path, "--gpu", "1", "log", "true")
    assert status == 1 and re.search("could not submit the job: .*gpu", errors, re.S)


def test_a_task_that_grid_engine_cannot_start(gridengine, tmp_path):
    status, errors = gridengine.run(tmp_path, "-i", "/no/such/input", "log", "true")
    assert status == 1 and re.search("cannot start .*/no/such/input", errors)
    gridengine.wait_for_queue(lambda jobs: not jobs)


@pytest.fixture
def on_slurm(slurm, tmp_path):
    """Like `buna`, inside the cluster."""
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(500, 1), encoding="utf-8")
    shell = Shell(tmp_path, BUILD / "bin")
    del shell.env["OMP_NUM_THREADS"]  # which the scheduler's allotment decides
    plainly = shell.run
    shell.run = lambda line: plainly(f"{slurm.enter} bash -e -o pipefail -c {shlex.quote(line)}")
    return shell


def test_a_recipe_trains_through_sbatch(on_slurm, tmp_path):
    (tmp_path / "rnnlm").symlink_to(ROOT / "utils/rnnlm")
    (tmp_path / "path.sh").write_text(f"export PATH={ROOT}/utils:$PATH LC_ALL=C\n")
    write_inputs(on_slurm)
    cmd = "--cmd 'slurm.pl --mem 500M'"
    on_slurm(
        f"rnnlm/prepare_rnnlm_dir.sh {cmd} --words-per-split 900 --sampling false text config exp"
    )
    on_slurm(
        f"rnnlm/train_rnnlm.sh {cmd} --num-epochs 2 --num-jobs-initial 2 --num-jobs-final 2 "
        "--initial-effective-lrate 0.005 --final-effective-lrate 0.005 --use-gpu no exp"
    )
    log = (tmp_path / "exp/log/train.1.2.log").read_text()
    assert log.startswith("# Running on") and log.endswith("with status 0\n")
    result = json.loads(on_slurm("rnnlm-score --summary exp text/dev.txt").stdout)
    assert result["perplexity"] < len((tmp_path / "config/words.txt").read_text().splitlines())


def test_srun_starts_ranks(on_slurm):
    on_slurm(f"{FIT} --epochs=2 train one; srun -n 2 --mpi=pmix {FIT} --epochs=2 train two")
    one, two = (
        json.loads(on_slurm(f"rnnlm-score --summary {model} train").stdout)["perplexity"]
        for model in ("one", "two")
    )
    assert two == pytest.approx(one, rel=1e-3)


def test_the_shell_of_srun_pty_starts_one_rank_or_several(on_slurm, tmp_path):
    (tmp_path / "session").write_text(
        f"""[[ $SLURM_PROCID == 0 ]] || exit 0
        {FIT} --epochs=1 train one 2>one.log
        srun --overlap -n 2 --mpi=pmix bash -c '{FIT} --epochs=1 train two; exit' 2>two.log"""
    )
    on_slurm("script -qec 'srun -n 2 --mpi=pmix --pty bash session' /dev/null")
    one, two = ((tmp_path / f"{name}.log").read_text() for name in ("one", "two"))
    assert "Wrote one" in one and "ranks" not in one
    assert "Wrote two" in two and "2 ranks" in two


def test_a_rank_that_dies_under_srun_ends_the_job(on_slurm, tmp_path):
    (tmp_path / "rank").write_text(
        "if [[ $SLURM_PROCID == 1 ]]; then\n"
        "  until [[ -e model/metrics.jsonl ]]; do sleep 0.1; done && kill -KILL $$ &\n"
        f"fi; exec {FIT} --epochs=10000 train model"
    )
    result = on_slurm.run("BUNA_RANK_TIMEOUT=3 srun -n 2 --mpi=pmix bash rank")
    # Slurm may kill the other rank so soon that one line tells of both.
    assert result.returncode != 0 and re.search("(task |tasks 0-)1: Killed", result.stderr)


def test_pre_emption_writes_a_checkpoint(slurm, on_slurm, tmp_path):
    """With the manual's script, at the size of this cluster."""
    blocks = examples((ROOT / "docs/clusters.md").read_text())
    (script,) = (block for block in blocks if "#SBATCH" in block)
    script = re.sub("rnnlm-fit .*", f"{FIT} --epochs=1000 --resume train model", script)
    (tmp_path / "script").write_text(script)
    job = on_slurm("sbatch --parsable -n 2 -c 1 -o log script").stdout.strip()
    wait_until((tmp_path / "model/best").exists)
    slurm("scancel", "--signal=USR1", job)
    slurm.wait_for_queue(lambda jobs: job not in jobs)
    epochs = re.search(r"stopped after (\S+) epochs", (tmp_path / "log").read_text())[1]
    log = on_slurm(f"{FIT} --epochs={float(epochs) + 1} --resume train model").stderr
    assert f"Resuming after {epochs} epochs" in log
