"""What a launcher does around running its jobs: help, stop signals, reasons, the exit status."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator

from .request import LaunchError, Request

PROGRAM = os.path.basename(sys.argv[0])

HELP = f"""\
Runs a command, or one for each number of a range, waits, and exits with 0 if all succeeded.

Usage: {PROGRAM} [options] [JOB=a:b] LOG COMMAND...
 e.g.: {PROGRAM} --mem 2G JOB=1:4 exp/log/count.JOB.log sort text.JOB '|' uniq -c '>' counts.JOB

Bash runs the command. An argument with white space goes in quotes; any other goes in bare.

  --max-jobs-run N   run at most N jobs at a time
  --num-threads N    for each job
  --gpu N            for each job
  --pick WHICH       run.pl: all, failed (skip what succeeded) or incomplete (skip what ended)
  --config FILE      slurm.pl, queue.pl: how options such as --mem become the scheduler's flags

Options with one dash go to the scheduler as they are. See docs/clusters.md."""


class StopRequest:
    """Notes a stop signal, for the launcher to act on once it knows which jobs are its own."""

    def __init__(self) -> None:
        self.signal = 0
        self.on_signal: Callable[[], None] = lambda: None
        # A script's background commands begin with SIGINT ignored, but Ctrl-C should stop them too.
        signal.signal(signal.SIGINT, self._note)
        signal.signal(signal.SIGTERM, self._note)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._note)

    def _note(self, number: int, _frame: object) -> None:
        self.signal = number
        self.on_signal()


# Runs the jobs, and yields each task that fails, with the reason, as soon as that is known.
Runner = Callable[[Request, StopRequest], Iterator["tuple[int, str]"]]


def say(message: str) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr, flush=True)


def describe_status(status: int) -> str:
    """A shell's exit status, in which 128 + n stands for the signal n."""
    names = {int(number): number.name for number in signal.Signals}
    if status - 128 in names:
        return f"was killed by {names[status - 128]} (status {status})"
    return f"exited with status {status}"


def launch(runner: Runner) -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(HELP)
        return
    stop = StopRequest()
    failures = 0
    try:
        request = Request(sys.argv[1:])
        for task, reason in runner(request, stop):
            failures += 1
            if not stop.signal:
                say(f"{request.log(task)}: the job {reason}")
    except (LaunchError, OSError) as error:
        sys.exit(f"{PROGRAM}: {error}")

    if stop.signal:
        say(f"stopped by {signal.Signals(stop.signal).name}; its jobs were cancelled")
        # Dying of the signal tells a calling shell to stop as well.
        signal.signal(stop.signal, signal.SIG_DFL)
        os.kill(os.getpid(), stop.signal)
    if failures and len(request.tasks) == 1:
        sys.exit(f"{PROGRAM}: job failed, log is in {request.log(request.tasks[0])}")
    if failures:
        count = f"{failures} / {len(request.tasks)}"
        sys.exit(f"{PROGRAM}: {count} failed, log is in {request.log('*')}")
