"""Runs jobs through a queue: one array job, whose tasks leave their statuses in marker files."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from . import job_log
from .config import Config
from .main import StopRequest, describe_status, say
from .request import LaunchError, Request

SECONDS_FOR_MARKER = 3  # after a task has left the queue
SECONDS_FOR_MARKER_OF_SUCCESS = 90  # if it may have succeeded; NFS can hide a new file for a minute
SECONDS_OF_SILENCE = 600  # from the scheduler, before the jobs are given up
SECONDS_ON_HOLD = 600  # for the user to release a task
SECONDS_BETWEEN_QUESTIONS = 10  # at most; short jobs are asked about sooner

LOCAL_FILE_SYSTEMS = ("btrfs", "ext2/ext3", "f2fs", "overlayfs", "tmpfs", "xfs", "zfs")

SCRIPT = """\
#!/bin/bash
{settings}
buna_task=${task_variable}
if [[ $buna_variable ]]; then
  buna_log=${{buna_log//"$buna_variable"/$buna_task}}
  buna_command=${{buna_command//"$buna_variable"/$buna_task}}
fi
rm -f "$buna_markers/$buna_task"  # of a run that was put back in the queue
export OMP_NUM_THREADS=${{buna_threads:-${{{threads_variable}:-1}}}}
# The command gets these signals too, and may need time to save its work.
trap buna_stopped=1 TERM USR1 USR2
(
  cd "$buna_folder" && exec >"$buna_log" 2>&1 || exit
  printf '# Running on %s\\n# Started at %s\\n# %s\\n' "$HOSTNAME" "$(date)" "$buna_command"
  [[ ! -f path.sh ]] || source ./path.sh
  exec bash -c "$buna_command"
)
status=$?
[[ $status == 0 || ! $buna_stopped ]] || status=143
cd "$buna_folder" && {{
  echo "# Accounting: time=$SECONDS threads=$OMP_NUM_THREADS"
  echo "# Finished at $(date) with status $status"
}} >>"$buna_log"
echo "$status" >"$buna_markers/$buna_task"
exit $((status != 0))  # Grid Engine would act on 99 and 100
"""


class Job(NamedTuple):
    """An id is unique only within its cluster."""

    id: str
    cluster: str = ""  # empty for the local one

    def __str__(self) -> str:
        return f"{self.id} on cluster {self.cluster}" if self.cluster else self.id


class TaskState(NamedTuple):
    """What a scheduler says of a task."""

    ended: bool
    failure: str = ""  # what the scheduler did to it, such as "was cancelled"
    may_have_succeeded: bool = False
    held_by_user: bool = False


class NoAnswer(Exception):
    """The scheduler could not be asked."""


def ask(*command: str) -> str:
    # These are the user's filters, which would hide a job or spare it.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        result = subprocess.run(
            command,
            env=env,
            capture_output=True,
            errors="replace",
            timeout=60,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoAnswer(str(error)) from error
    if result.returncode:
        raise NoAnswer(f"{command[0]}: {(result.stderr or result.stdout).strip()}")
    return result.stdout


def is_local(folder: str) -> bool:
    """Whether a file that is written there is seen at once."""
    try:
        return ask("stat", "--file-system", "--format=%T", folder).strip() in LOCAL_FILE_SYSTEMS
    except NoAnswer:
        return False


def unquoted(word: str) -> str:
    """Splitting $cmd into words leaves in the quotes of -l 'arch=*64'."""
    return word[1:-1] if re.fullmatch(r"""(['"]).*\1""", word) else word


class Scheduler(ABC):
    config_path: str
    built_in_config: str
    options_without_rules: tuple[str, ...] = ()
    task_variable: str  # in a task's environment
    threads_variable: str
    job_pattern: str  # its groups find the fields of a Job in what the submit command prints

    @abstractmethod
    def array_flags(self, request: Request, output: str) -> list[str]:
        """For the submit command. `output` is a file for what the scheduler itself prints."""

    @abstractmethod
    def task_states(self, job: Job) -> dict[int, TaskState]:
        """Of those tasks that the scheduler still knows. Raises NoAnswer."""

    @abstractmethod
    def cancel(self, job: Job) -> None:
        """Raises NoAnswer."""

    def run(self, request: Request, stop: StopRequest) -> Iterator[tuple[int, str]]:
        options = dict(request.options)
        config = self._config(options.pop("config", None))
        command = config.submit_command(options, self.options_without_rules)
        for task in request.tasks:
            job_log.make_folder_for(request.log(task))
            # An old log must not pass for that of a task that never starts.
            job_log.write(request.log(task), [], "w")

        stem = self._stem_in_q(request)
        markers = tempfile.mkdtemp(prefix="status.", dir=os.path.dirname(stem))
        try:
            self._write_script(request, stem + ".sh", markers)
            words = [unquoted(word) for flag in request.scheduler_flags for word in flag]
            words += [*self.array_flags(request, stem + ".log"), stem + ".sh"]
            job = self._submit(f"{command} {shlex.join(words)}", stem + ".log")
            yield from ArrayJob(self, job, request, markers).failures(stop)
        finally:
            shutil.rmtree(markers, ignore_errors=True)

    def _config(self, path: str | None) -> Config:
        if path is None and not os.path.exists(self.config_path):
            return Config(self.built_in_config, f"the built-in {self.config_path}")
        return Config.read(path or self.config_path)

    @staticmethod
    def _stem_in_q(request: Request) -> str:
        """exp/log/train.JOB.log gives /path/to/exp/q/train.1-4. It makes the folder."""
        folder = os.path.dirname(request.log(request.tasks[0]))
        if os.path.basename(folder) == "log":
            folder = os.path.dirname(folder)
        folder = os.path.join(os.getcwd(), folder, "q")
        os.makedirs(folder, exist_ok=True)
        name = os.path.basename(request.log(f"{request.tasks[0]}-{request.tasks[-1]}"))
        # Grid Engine names a job after its script, and is particular about names.
        name = re.sub(r"[^-\w.]", "_", re.sub(r"\.log$", "", name), flags=re.ASCII)
        return os.path.join(folder, name if name[:1].isalpha() else "job" + name)

    def _write_script(self, request: Request, path: str, markers: str) -> None:
        settings = {
            "folder": os.getcwd(),
            "markers": markers,
            "variable": request.variable,
            "log": request.log_pattern,
            "command": request.command_pattern,
            "threads": str(request.count("num_threads") or ""),
        }
        text = SCRIPT.format(
            settings="\n".join(f"buna_{k}={shlex.quote(v)}" for k, v in settings.items()),
            task_variable=self.task_variable,
            threads_variable=self.threads_variable,
        )
        with open(path, "wb") as file:
            file.write(os.fsencode(text))
        os.chmod(path, 0o755)

    def _submit(self, command: str, record: str) -> Job:
        # In a session of its own, so that Ctrl-C cannot come between the job and its id.
        result = subprocess.run(
            ["bash", "-f", "-c", command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            start_new_session=True,
        )
        answer = (result.stdout + result.stderr).strip()
        match = re.search(self.job_pattern, result.stdout, re.M)
        if not match:
            raise LaunchError(f"could not submit the job: {answer}\nThe command was: {command}")
        job_log.write(record, [command, answer])
        return Job(*match.groups(""))


class ArrayJob:
    """Follows submitted tasks to their ends. Markers tell of most, the scheduler of the rest."""

    def __init__(self, scheduler: Scheduler, job: Job, request: Request, markers: str) -> None:
        self._scheduler = scheduler
        self._job = job
        self._request = request
        self._markers = markers
        self._open = set(request.tasks)
        self._statuses: dict[int, int] = {}
        self._ended_at: dict[int, float] = {}  # of tasks that the scheduler no longer runs
        self._held_at: dict[int, float] = {}
        self._answered_at = time.monotonic()
        self._may_be_queued = False  # though it counts as failed
        # Of a task that the scheduler has forgotten, as Grid Engine does at once.
        self._forgotten = TaskState(ended=True, may_have_succeeded=not is_local(markers))

    def failures(self, stop: StopRequest) -> Iterator[tuple[int, str]]:
        started = asked = time.monotonic()
        try:
            while self._open and not stop.signal:
                waited = time.monotonic() - started
                time.sleep(min(0.05 + waited / 20, 1))
                self._read_markers()
                yield from self._settle_by_markers()
                pause = 0.5 if self._in_doubt() else min(1 + waited / 10, SECONDS_BETWEEN_QUESTIONS)
                if self._open and time.monotonic() - asked > pause:
                    yield from self._settle_by_scheduler()
                    asked = time.monotonic()
        finally:
            if self._open or self._may_be_queued:
                self._cancel()

    def _in_doubt(self) -> bool:
        return any(task in self._statuses or task in self._ended_at for task in self._open)

    def _read_markers(self) -> None:
        os.utime(self._markers)  # makes an NFS client drop what it has cached of the folder
        self._statuses = {}
        for task in self._open.intersection(
            map(int, filter(str.isdecimal, os.listdir(self._markers)))
        ):
            try:
                with open(os.path.join(self._markers, str(task)), "rb") as file:
                    self._statuses[task] = int(file.read())
            except (FileNotFoundError, ValueError):
                continue  # it is being written, or the task has begun again

    def _settle_by_markers(self) -> Iterator[tuple[int, str]]:
        for task, status in sorted(self._statuses.items()):
            # The scheduler may know why a signal came, or be about to run the task again.
            if status <= 128 or status > 128 + 64:
                self._open.remove(task)
                if status:
                    yield task, describe_status(status)

    def _settle_by_scheduler(self) -> Iterator[tuple[int, str]]:
        try:
            states = self._scheduler.task_states(self._job)
        except NoAnswer as error:
            if time.monotonic() - self._answered_at > SECONDS_OF_SILENCE:
                raise LaunchError(f"gave up on job {self._job}: {error}") from error
            states = {task: TaskState(ended=task in self._statuses) for task in self._open}
        else:
            self._answered_at = time.monotonic()
        for task in sorted(self._open):
            if reason := self._verdict(task, states.get(task, self._forgotten)):
                self._open.remove(task)
                self._may_be_queued = True
                if task not in self._statuses:
                    self._end_log(task, reason)
                yield task, reason

    def _verdict(self, task: int, state: TaskState) -> str:
        """Why the task failed, or nothing if it is too soon to say."""
        if state.held_by_user:
            return self._verdict_on_hold(task)
        self._held_at.pop(task, None)
        if not state.ended:
            self._ended_at.pop(task, None)
            return ""
        if state.failure:
            return state.failure
        if task in self._statuses:
            return describe_status(self._statuses[task])
        patience = SECONDS_FOR_MARKER_OF_SUCCESS if state.may_have_succeeded else SECONDS_FOR_MARKER
        if time.monotonic() - self._ended_at.setdefault(task, time.monotonic()) < patience:
            return ""
        return "vanished from the queue without an exit status: it was deleted or killed outright"

    def _verdict_on_hold(self, task: int) -> str:
        minutes = f"{SECONDS_ON_HOLD // 60} minutes"
        if not self._held_at:
            say(f"job {self._job} is held; release it within {minutes}")
        waited = time.monotonic() - self._held_at.setdefault(task, time.monotonic())
        return f"was held and not released within {minutes}" if waited > SECONDS_ON_HOLD else ""

    def _end_log(self, task: int, reason: str) -> None:
        lines = [f"The job {reason}", f"Finished at {job_log.now()} with status 1"]
        job_log.write(self._request.log(task), lines)

    def _cancel(self) -> None:
        try:
            self._scheduler.cancel(self._job)
        except NoAnswer as error:
            if self._open:
                say(f"job {self._job} may still be in the queue: {error}")
