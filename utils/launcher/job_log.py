"""The lines that a launcher puts around a job's output."""

from __future__ import annotations

import os
import re
import time


def now() -> str:
    return time.strftime("%a %b %e %H:%M:%S %Z %Y")


def make_folder_for(log: str) -> None:
    os.makedirs(os.path.dirname(log) or ".", exist_ok=True)


def write(log: str, lines: list[str], mode: str = "a") -> None:
    with open(log, mode + "b") as file:
        file.write(os.fsencode("".join(f"# {line}\n" if line else "#\n" for line in lines)))


def recorded_status(log: str) -> int | None:
    """The status with which run.pl ended the log, if it did."""
    try:
        with open(log, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
            match = re.search(rb"^# Ended \(code (\d+)(; signal)?.*\n?\Z", file.read(), re.M)
    except FileNotFoundError:
        return None
    return int(match[1]) or int(bool(match[2])) if match else None
