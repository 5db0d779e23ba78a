"""The command line that all launchers share: [options] [JOB=a:b] LOG COMMAND..."""

from __future__ import annotations

import re


class LaunchError(Exception):
    """Ends the launcher with its message and status 1."""


def shell_word(argument: str) -> str:
    """Kaldi's quoting, on which recipes rely: a bare | or && is an operator, and $x expands."""
    if re.fullmatch(r"\S+", argument, re.ASCII):
        return argument
    return f"'{argument}'" if '"' in argument else f'"{argument}"'


class Request:
    """A command to run once for each task. Without a range there is one task, number 1."""

    def __init__(self, arguments: list[str]) -> None:
        self.options: dict[str, str] = {}  # --some-name value, as some_name
        self.scheduler_flags: list[list[str]] = []  # those with one dash, each with its values
        self.variable = ""
        self.tasks = range(1, 2)

        rest = list(arguments)
        while rest:
            if rest[0].startswith("-"):
                self._take_option(rest)
            elif not self.variable and re.fullmatch(r"[A-Za-z_]\w*=[-\d:]*", rest[0], re.ASCII):
                self._take_range(rest.pop(0))
            else:
                break
        if len(rest) < 2:
            raise LaunchError("expected a log file and a command; see --help")
        self.log_pattern = rest[0]
        self.command_pattern = "".join(shell_word(word) + " " for word in rest[1:])
        if len(self.tasks) > 1 and self.variable not in self.log_pattern:
            raise LaunchError(
                f"the jobs would share the log {self.log_pattern}; put {self.variable} in its name"
            )

    def _take_option(self, rest: list[str]) -> None:
        flag = rest.pop(0)
        if flag.startswith("--") and "=" in flag:
            raise LaunchError(f"write options as --name value, not {flag}")
        count = {"-V": 0, "-pe": 2}.get(flag, 1)
        if len(rest) < count:
            raise LaunchError(f"{flag} needs a value")
        values = [rest.pop(0) for _ in range(count)]
        if flag.startswith("--"):
            self.options[flag[2:].replace("-", "_")] = values[0]
        else:
            self.scheduler_flags.append([flag, *values])

    def _take_range(self, argument: str) -> None:
        self.variable, bounds = argument.split("=")
        match = re.fullmatch(r"(\d+)(?::(\d+))?", bounds)
        if match:
            self.tasks = range(int(match[1]), int(match[2] or match[1]) + 1)
        if not match or not self.tasks or self.tasks[0] < 1:
            raise LaunchError(f"{argument} is not a range {self.variable}=a:b with 1 <= a <= b")

    def count(self, name: str, flag: str = "") -> int:
        """The number given by the option or by the scheduler's flag for it; 0 if there is none."""
        by_flag = {words[0]: words[-1] for words in self.scheduler_flags}
        value = self.options.get(name, by_flag.get(flag, "0"))
        if not re.fullmatch(r"[0-9]+", value):
            raise LaunchError(f"--{name.replace('_', '-')} takes a whole number, not '{value}'")
        return int(value)

    def log(self, task: int | str) -> str:
        return self._substitute(self.log_pattern, task)

    def command(self, task: int) -> str:
        return self._substitute(self.command_pattern, task)

    def _substitute(self, pattern: str, task: int | str) -> str:
        return pattern.replace(self.variable, str(task)) if self.variable else pattern
