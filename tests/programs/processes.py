"""Programs in the background, in ways that do not depend on the machine's speed."""

import contextlib
import os
import pty
import shutil
import subprocess
import time

PATIENCE = 300  # seconds, for what should take a moment; only a failing test waits so long


def wait_until(condition, interval=0.005):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(interval)
    return value


def send(process_id, number):
    """Sends a signal to a process that may have ended by itself."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(process_id, number)


class Background:
    """Runs one command of a shell during a `with` block. Standard error goes to a file, so that
    the command never waits for a reader."""

    def __init__(self, shell, command):
        self._log = shell.folder / "background.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["bash", "-c", f"exec {command}"],
                cwd=shell.folder,
                env=shell.env,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, condition):
        """Fails at once if the command ends without meeting the condition."""
        wait_until(lambda: self._process.poll() is not None or condition())
        assert condition(), self.log()

    def send(self, number):
        self._process.send_signal(number)

    def status(self):
        return self._process.wait(PATIENCE)


def stop_midway(shell, command, directory, ready, number):
    """Runs `command directory`, sends it a signal once `ready()` holds, and returns its log.

    On a busy machine a short run can end before the signal comes. It is then made again.
    """
    for _ in range(10):
        with Background(shell, f"{command} {directory}") as run:
            run.wait_until(ready)
            run.send(number)
            status = run.status()
        if f"Wrote {directory}" not in run.log():
            assert status != 0
            return run.log()
        shutil.rmtree(shell.folder / directory)
    raise AssertionError(f"signal {number} never stopped the run")


def on_terminal(shell, command, feed=None):
    """What a command's standard error shows there. While it runs, feed(its standard input, what
    it has shown so far) is called until it returns False."""
    terminal, other_end = pty.openpty()
    os.set_blocking(terminal, False)
    shown = bytearray()

    def is_over():
        try:
            while chunk := os.read(terminal, 65536):
                shown.extend(chunk)
        except BlockingIOError:
            if not process.stdin.closed and not (feed and feed(process.stdin, shown)):
                process.stdin.close()
            return False
        except OSError:  # how a closed terminal ends
            pass
        return True

    environment = shell.env | {"TERM": "xterm"}
    with subprocess.Popen(
        ["bash", "-c", command],
        0,
        cwd=shell.folder,
        env=environment,
        stdin=subprocess.PIPE,
        stderr=other_end,
    ) as process:
        os.close(other_end)
        wait_until(is_over)
    os.close(terminal)
    return shown.decode()
