"""utils/run.pl and parse_options.sh, and what slurm.pl and queue.pl do before they submit.

tests/integration/test_schedulers.py has the real schedulers.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from integration.manual import example
from processes import PATIENCE, wait_until
from recipe_folder import UTILS


@pytest.fixture
def sh(buna):
    buna.env["PATH"] = f"{buna.folder}:{UTILS}:/usr/bin:{buna.env['PATH']}"
    buna.env.pop("OMP_NUM_THREADS", None)
    return buna


def output(log):
    return [line for line in log.read_text().splitlines() if not line.startswith("#")]


def runs(process):
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def test_log_format_and_quoting(sh, tmp_path):
    sh("""x=5 run.pl N=2:3 -V -pe smp 2 'a b$;/N.log' echo N '$x  y' '"$x" z' '' '|' cat""")
    assert re.fullmatch(
        r"""# echo 3 "\$x  y" '"\$x" z' "" \| cat \n# Started at .+\n#\n3 5  y "\$x" z \n"""
        r"# Accounting: time=\d+ threads=1\n# Ended \(code 0\) at .+, elapsed time \d+ seconds\n",
        (tmp_path / "a b$;/3.log").read_text(),
    )


def test_the_manuals_command(sh, tmp_path):
    (tmp_path / "utils").symlink_to(UTILS)
    sh("for n in 1 2 3 4; do printf '%s\\n' $n a $n >text.$n; done")
    sh(example("clusters.md", "Launchers"))
    assert (tmp_path / "counts.4").read_text().split() == ["2", "4", "1", "a"]


def test_a_pipe_behaves_as_in_a_plain_shell(sh, tmp_path):
    sh("echo in | run.pl log false '|' true '&&' cat '&&' yes '|' head -n1")
    assert output(tmp_path / "log") == ["in", "y"]


def test_failures_are_counted_and_explained(sh, tmp_path):
    (tmp_path / "job").write_text("case $1 in 2) exit 3;; 3) kill -KILL $$;; esac")
    result = sh.run("run.pl JOB=1:4 log.JOB bash job JOB")
    assert result.returncode == 1
    assert "log.2: the job exited with status 3\n" in result.stderr
    assert "log.3: the job was killed by SIGKILL" in result.stderr
    assert result.stderr.endswith("run.pl: 2 / 4 failed, log is in log.*\n")
    assert "# Ended (code 137)" in (tmp_path / "log.3").read_text()
    assert sh.run("run.pl JOB=2 log.JOB false").stderr.endswith("job failed, log is in log.2\n")


@pytest.mark.parametrize("pick, rerun, status", [("failed", "23", 0), ("incomplete", "3", 1)])
def test_pick(sh, tmp_path, pick, rerun, status):
    sh.run("run.pl JOB=1:2 log.JOB test JOB = 1")
    result = sh.run(f"run.pl -tc 1 --pick {pick} JOB=1:3 log.JOB printf JOB '>>' ran")
    assert (result.returncode, (tmp_path / "ran").read_text()) == (status, rerun)


@pytest.mark.parametrize(
    "how", ["run.pl --max-jobs-run 1", "CUDA_VISIBLE_DEVICES=0 run.pl --gpu 1"]
)
def test_jobs_take_turns(sh, how):
    sh(f"{how} JOB=1:3 log.JOB mkdir turn '&&' sleep 0.05 '&&' rmdir turn '&&' echo JOB '>>' ran")
    assert (sh.folder / "ran").read_text().split() == ["1", "2", "3"]


def test_jobs_share_the_cores_and_need_no_gpu(sh, tmp_path):
    cores = len(os.sched_getaffinity(0))
    sh("run.pl one printenv OMP_NUM_THREADS; run.pl --num-threads 1 few printenv OMP_NUM_THREADS")
    sh(f"CUDA_VISIBLE_DEVICES= run.pl --gpu 1 J=1:{cores} many.J printenv OMP_NUM_THREADS")
    threads = [int(*output(tmp_path / log)) for log in ("one", "few", "many.1")]
    assert threads == [cores, 1, 1]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_its_jobs_and_no_others(sh, tmp_path, stop):
    job = ["sleep", "1000", "&", "echo", "$!", ">", "pid.JOB", ";", "wait"]
    ours, other = (
        subprocess.Popen(["run.pl", "-tc", "1", jobs, "log.JOB", *job], cwd=tmp_path, env=sh.env)
        for jobs in ("JOB=1:2", "JOB=3")
    )
    try:
        files = [tmp_path / "pid.1", tmp_path / "pid.3"]
        wait_until(lambda: all(file.exists() and file.read_text() for file in files))
        our_job, other_job = (int(file.read_text()) for file in files)
        ours.send_signal(stop)
        assert ours.wait(PATIENCE) == -stop
        wait_until(lambda: not runs(our_job))
        assert runs(other_job) and not (tmp_path / "log.2").exists()
    finally:
        ours.kill()
        other.terminate()
        other.wait()


@pytest.mark.parametrize(
    "command, message",
    [
        ("run.pl JOB=0:2 log.JOB true", "1 <= a <= b"),
        ("run.pl JOB=3:2 log.JOB true", "1 <= a <= b"),
        ("run.pl JOB=1:2 log true", "put JOB in its name"),
        ("run.pl log", "a log file and a command"),
        ("run.pl --max-jobs-run many log true", "whole number"),
        ("run.pl /dev/null/log true", "/dev/null"),
        ("queue.pl --colour red log true", "no rule for --colour red"),
        ("slurm.pl --config missing log true", "missing"),
        ("echo 'option a=b' > c; queue.pl --config c log true", "lacks a line"),
        ("printf 'command x\\nopt a' > c; queue.pl --config c log true", "c, line 2"),
        (
            "printf 'command x\\noption a=1\\ndefault a=1' > c; queue.pl --config c log true",
            "line 3",
        ),
        ("echo 'command no-such-qsub' > c; queue.pl --config c log true", "could not submit"),
    ],
)
def test_refusals(sh, command, message):
    result = sh.run(command)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def stand_in(sh, name, script):
    (sh.folder / name).write_text(f"#!/bin/bash\n{script}\n")
    (sh.folder / name).chmod(0o755)


def test_a_status_that_is_slow_to_cross_the_network_is_waited_for(sh):
    stand_in(sh, "stat", "echo nfs")
    stand_in(sh, "qstat", "echo '<job_info/>'")  # the task has left the queue
    stand_in(sh, "qsub", 'echo 7; (sleep 6; SGE_TASK_ID=1 "${@: -1}") &>/dev/null &')
    assert sh("queue.pl log true").stderr == ""


def mock_slurm(sh, answer, row, then=""):
    """A task that is `row` on the cluster that sbatch names. Other clusters do not know it."""
    flag = "-M far " if "far" in answer else ""
    stand_in(sh, "sbatch", f"echo '{answer}'; echo \"${{@: -1}}\" >script")
    stand_in(
        sh,
        "squeue",
        f'[[ " $* " == *" {flag}"* && ! $SQUEUE_PARTITION ]] || exec echo "1|CANCELLED|0|None|1"\n'
        f"{'echo CLUSTER: far' if flag else ''}\necho '{row}'\n{then}",
    )
    stand_in(sh, "scancel", 'echo "$*$SCANCEL_STATE" >>cancelled')


RUN_THE_TASK = 'SLURM_ARRAY_TASK_ID=1 "$(<script)"'


@pytest.mark.parametrize("answer", ["Submitted batch job 7 on cluster far", "7;far"])
def test_a_job_is_followed_and_cancelled_on_its_own_cluster(sh, tmp_path, answer):
    mock_slurm(sh, answer, "1|RUNNING|0|None|1", RUN_THE_TASK)
    assert sh("slurm.pl -M far log true").stderr == ""
    mock_slurm(sh, answer, "1|RUNNING|0|None|1", "kill -TERM $PPID")
    assert "its jobs were cancelled" in sh.run("slurm.pl -M far log true").stderr
    assert (tmp_path / "cancelled").read_text() == "-M far 7\n"


def test_the_users_filters_neither_hide_nor_spare_a_job(sh, tmp_path):
    sh.env.update(SQUEUE_PARTITION="other", SCANCEL_STATE="PENDING")
    mock_slurm(sh, "7", "1|RUNNING|0|None|1", RUN_THE_TASK)
    assert sh("slurm.pl log true").stderr == ""
    mock_slurm(sh, "7", "1|RUNNING|0|None|1", "kill -TERM $PPID")
    sh.run("slurm.pl log true")
    assert (tmp_path / "cancelled").read_text() == "7\n"


@pytest.mark.parametrize(
    "state, reason, priority",
    [
        ("PENDING", "user env retrieval failed requeued held", 0),
        ("PENDING", "the words of some plug-in", 0),
        ("PENDING", "QOSMaxWallDurationPerJobLimit", 1),
        ("SPECIAL_EXIT", "None", 0),
    ],
)
def test_a_task_that_will_never_start_is_given_up(sh, tmp_path, state, reason, priority):
    mock_slurm(sh, "7", f"1|{state}|0|{reason}|{priority}")
    result = sh.run("timeout 60 slurm.pl log true")
    assert result.returncode == 1 and re.search(f"cannot start .*{reason}", result.stderr)
    assert (tmp_path / "cancelled").read_text() == "7\n"


def test_the_users_own_hold_is_waited_for_but_not_for_ever(sh):
    mock_slurm(sh, "7", "1|PENDING|0|JobHeldUser|0", RUN_THE_TASK)
    assert "job 7 is held" in sh("slurm.pl log true").stderr
    mock_slurm(sh, "7", "1|PENDING|0|JobHeldUser|0")
    impatient = "from launcher import main, scheduler, slurm; scheduler.SECONDS_ON_HOLD = 0\n"
    impatient += "main.launch(slurm.Slurm().run)"
    result = sh.run(f"PYTHONPATH='{UTILS}' timeout 60 python3 -c '{impatient}' log true")
    assert result.returncode == 1 and "was held and not released" in result.stderr


def submitted(sh, command):
    """The arguments that reach a submit command which refuses them."""
    for name in ("sbatch", "qsub"):
        stand_in(sh, name, 'printf "%s\\n" "$@" >arguments; exit 1')
    assert sh.run(command).returncode == 1
    return "|".join((sh.folder / "arguments").read_text().splitlines())


def test_built_in_rules(sh, tmp_path):
    options = "--mem 4G --num-threads 6 --max-jobs-run 2 JOB=1:3 exp/log/x.JOB.log true"
    assert (
        f"|-p|shared|--mem-per-cpu|4G|--cpus-per-task|6|--array|1-3%2|--open-mode=append|--output|"
        f"{tmp_path}/exp/q/x.1-3.log|{tmp_path}/exp/q/x.1-3.sh"
    ) in submitted(sh, f"slurm.pl {options}")
    assert "|-l|gpu=1|-q|*.q|-l|mem_free=4G,ram_free=4G|-pe|smp|6|-tc|2|-l|h=a*|-t|1:3|" in (
        submitted(sh, f"""queue.pl --gpu 1 -l "'h=a*'" {options}""")
    )


def test_the_manual_shows_the_built_in_rules(sh, tmp_path):
    (tmp_path / "shown").write_text(example("clusters.md", "The config", "text"))
    for options in "--mem 0", "--time 5 --mem 4G --num-threads 6 --gpu 2":
        built_in = submitted(sh, f"slurm.pl {options} log true")
        assert submitted(sh, f"slurm.pl --config shown {options} log true") == built_in


def test_config_as_users_save_it(sh, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/queue.conf").write_bytes(
        b"\xef\xbb\xbfcommand qsub -x # why\r\n\r\ndefault\tlong_run=no \r\n"
        b"option long_run=* -l t=$0\r\n  option long_run=no\r\noption note=*\t-A $0"
    )
    assert submitted(sh, "queue.pl log true").startswith("-x|-t|1:1|")
    arguments = submitted(sh, "queue.pl --long-run 5 --note 'a; $b' log true")
    assert arguments.startswith("-x|-l|t=5|-A|a; $b|-t|")


@pytest.mark.parametrize(
    "arguments, printed",
    [
        ("--num-jobs 3 --fast true x --cmd y", "3 true run.pl: x --cmd y"),
        ("--num-jobs 3 --config conf", "3 true run.pl: conf"),
        ("--config .", None),
        ("--cmd 'a \"$b\"; c' x", '1 false a "$b"; c: x'),
        ("-h", "Usage"),
        ("--unknown 1", None),
        ("--num-jobs=2", None),
        ("--fast yes", None),
        ("--cmd ''", None),
    ],
)
def test_parse_options(sh, tmp_path, arguments, printed):
    (tmp_path / "conf").write_bytes(b"\xef\xbb\xbfnum_jobs=2\r\nfast=true\r\n")
    (tmp_path / "script").write_text(
        "set -eu; help_message=Usage num_jobs=1 fast=false cmd=run.pl\n"
        'source parse_options.sh; printf %s "$num_jobs $fast $cmd: $*${config-}"'
    )
    result = sh.run(f"bash script {arguments}")
    assert (result.returncode, result.stdout.strip("\n")) == ((0, printed) if printed else (1, ""))
