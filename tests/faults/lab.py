"""A folder of inputs in which jobs run, with or without a fault."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from conftest import BUILD

from .inputs import write_inputs

HANG_SECONDS = 300
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)  # the second as a shell tells it


class Trials:
    """Chooses a test's faults, and counts them."""

    def __init__(self, random, everything, record):
        self.random = random
        self.everything = everything
        self._record = record

    def count(self, kind):
        self._record("fault", kind)

    def some(self, kind, faults, few):
        faults = list(faults)
        if not self.everything:
            faults = self.random.sample(faults, min(few, len(faults)))
        for fault in faults:
            print(f"{kind}: {fault}")  # a failed test shows this
            self.count(kind)
            yield fault


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def is_temporary(name):
    return ".buna-" in name


@dataclass
class Outcome:
    status: int
    log: str
    printed: bytes
    files: dict  # those in out/

    @property
    def results(self):
        assert self.status == 0, self.log
        return self.printed, self.files

    @property
    def message(self):
        """Of a program that must have failed without crashing."""
        assert self.status == 255, f"status {self.status}\n{self.log}"
        assert "a bug in Buna" not in self.log
        return self.log[self.log.index("ERROR (") :]


class Lab:
    def __init__(self, shell):
        self.shell, self.folder, self.out = shell, shell.folder, shell.folder / "out"
        shell.env.update(OMP_NUM_THREADS="1", BUNA_BUILD=str(BUILD))
        # The sanitizer wants to be the first library, but only malloc needs that.
        shell.env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        shell(f"cc -shared -fPIC -o file_steps.so '{Path(__file__).parent}/file_steps.c'")
        write_inputs(shell)
        self.undisturbed = functools.cache(lambda job: self.run(job.command()).results)
        self.steps = functools.cache(self._steps)

    def clear(self, files=None):
        """Empties out/ and scratch/, and puts `files` in out/."""
        for folder in (self.out, self.folder / "scratch"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for name, data in (files or {}).items():
            (self.out / name).parent.mkdir(parents=True, exist_ok=True)
            (self.out / name).write_bytes(data)

    def run(self, command, **options):
        self.clear()
        return self.go_on(command, **options)

    def go_on(self, command, kill_after=None, **streams):
        """Runs on what is in out/. A kill after so many seconds takes all its processes."""
        pipe = subprocess.PIPE
        streams = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, **streams}
        with subprocess.Popen(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.shell.env,
            start_new_session=True,
            **streams,
        ) as process:
            try:
                printed, log = process.communicate(timeout=kill_after or HANG_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                printed, log = process.communicate()
                assert kill_after, f"{command} hangs"
        log = (log or b"").decode(errors="replace")
        return Outcome(process.returncode, log, printed, files_in(self.out))

    def stepping(self, command, **settings):
        """The command with file_steps.c's settings."""
        words = (f"{name.upper()}={value}" for name, value in settings.items())
        return f"LD_PRELOAD=./file_steps.so {' '.join(words)} {command}"

    def _steps(self, job):
        """(call, path, source) for each change that the job makes to a file."""
        log = self.folder / "steps"
        log.write_text("")
        assert self.run(self.stepping(job.command(), step_log=log.name)).status == 0
        return [line.split("\t") for line in log.read_text().splitlines()]

    def files_of(self, name):
        """The input itself, or the files in it."""
        path = self.folder / name
        return [f"{name}/{file}" for file in files_in(path)] if path.is_dir() else [name]

    def read(self, name):
        return (self.folder / name).read_bytes()

    @contextlib.contextmanager
    def changed(self, contents):
        """For a while, inputs have other bytes."""
        before = {name: self.read(name) for name in contents}
        try:
            for name, data in contents.items():
                (self.folder / name).write_bytes(data)
            yield
        finally:
            for name, data in before.items():
                (self.folder / name).write_bytes(data)
