"""Runs jobs on this machine."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Iterator

from . import job_log
from .main import StopRequest, describe_status
from .request import LaunchError, Request

SECONDS_TO_OBEY = 10  # between SIGTERM and SIGKILL


class JobGroup:
    """A process group for the jobs and all that they start, so that a signal reaches just those.

    Its leader waits on a pipe from the launcher, and stops the group if the launcher is killed.
    """

    def __init__(self) -> None:
        lifeline, self._lifeline = os.pipe()
        self._leader = os.posix_spawnp(
            "bash",
            ["bash", "-c", "read -r; kill -TERM 0"],
            {},
            file_actions=[(os.POSIX_SPAWN_DUP2, lifeline, 0)],
            setpgroup=0,
            setsigmask=[signal.SIGTERM],
        )
        os.close(lifeline)

    def start(self, command: str, log: str, threads: int) -> int:
        # Reading the terminal would suspend a group that is not in the foreground.
        no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)] if os.isatty(0) else []
        return os.posix_spawnp(
            "bash",
            ["bash", "-c", command],
            {**os.environ, "OMP_NUM_THREADS": str(threads)},
            file_actions=[
                *no_input,
                (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_APPEND, 0),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setpgroup=self._leader,
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],  # which Python ignores
        )

    def stop(self) -> None:
        self._send(signal.SIGTERM)
        signal.signal(signal.SIGALRM, lambda *_: self._send(signal.SIGKILL))
        signal.alarm(SECONDS_TO_OBEY)

    def release(self) -> None:
        """Lets what the jobs left in the background outlive the launcher."""
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._leader, signal.SIGKILL)

    def _send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._leader, number)


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def gpu_count() -> int:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        return sum(name not in ("", "-1") for name in visible.split(","))
    with os.popen("nvidia-smi -L 2>/dev/null") as cards:
        return sum(line.startswith("GPU ") for line in cards)


def jobs_at_a_time(request: Request, jobs: int) -> int:
    limit = request.count("max_jobs_run", "-tc")
    gpus_each = request.count("gpu")
    if not limit and gpus_each and (gpus := gpu_count()):
        limit = max(1, gpus // gpus_each)
    if not limit:
        # A few jobs too many are done sooner than a second round would be.
        limit = jobs if jobs < 1.4 * core_count() else core_count()
    return max(1, min(limit, jobs))


def threads_per_job(request: Request, at_a_time: int) -> int:
    inherited = os.environ.get("OMP_NUM_THREADS", "")
    share = max(1, int(inherited) if inherited.isdecimal() else core_count() // at_a_time)
    return min(share, request.count("num_threads") or share)


def old_statuses(request: Request) -> dict[int, int]:
    """Of the tasks that --pick leaves out."""
    pick = request.options.get("pick", "all")
    if pick == "all":
        return {}
    if pick not in ("failed", "incomplete"):
        raise LaunchError(f"--pick takes all, failed or incomplete, not '{pick}'")
    statuses = {task: job_log.recorded_status(request.log(task)) for task in request.tasks}
    return {
        task: status
        for task, status in statuses.items()
        if status is not None and (status == 0 or pick == "incomplete")
    }


def end_log(log: str, status: int, seconds: int) -> None:
    job_log.write(
        log,
        [
            f"Accounting: time={seconds} threads=1",
            f"Ended (code {status}) at {job_log.now()}, elapsed time {seconds} seconds",
        ],
    )


def run_locally(request: Request, stop: StopRequest) -> Iterator[tuple[int, str]]:
    skipped = old_statuses(request)
    for task, status in skipped.items():
        if status:
            yield task, f"{describe_status(status)} in an earlier run"
    waiting = [task for task in reversed(request.tasks) if task not in skipped]
    at_a_time = jobs_at_a_time(request, len(waiting))
    threads = threads_per_job(request, at_a_time)

    group = JobGroup()
    stop.on_signal = group.stop
    running: dict[int, tuple[int, float]] = {}  # from process id to task and starting time
    while running or (waiting and not stop.signal):
        if waiting and len(running) < at_a_time and not stop.signal:
            task = waiting.pop()
            command, log = request.command(task), request.log(task)
            job_log.make_folder_for(log)
            job_log.write(log, [command, f"Started at {job_log.now()}", ""], "w")
            running[group.start(command, log, threads)] = task, time.monotonic()
            if stop.signal:  # it came too early for this job
                group.stop()
            continue
        process, outcome = os.wait()
        if process not in running:
            continue
        task, started = running.pop(process)
        status = 128 + os.WTERMSIG(outcome) if os.WIFSIGNALED(outcome) else os.WEXITSTATUS(outcome)
        end_log(request.log(task), status, round(time.monotonic() - started))
        if status:
            yield task, describe_status(status)
    group.release()
