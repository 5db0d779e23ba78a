"""The language of conf/slurm.conf and conf/queue.conf, which turns options into flags.

command TEXT            the program that submits, with its fixed flags
option name=value TEXT  the flags for that value
option name=* TEXT      the flags for any other value, for which $0 stands
default name=value      the value when none is given; it comes before that name's options
"""

from __future__ import annotations

import re
import shlex

from .request import LaunchError


class Config:
    def __init__(self, text: str, source: str) -> None:
        self._source = source
        self._command = ""
        self._defaults: dict[str, str] = {}
        self._late_defaults: dict[str, int] = {}  # their line numbers
        self._rules: dict[str, dict[str, str]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            self._read_line(line.partition("#")[0].strip(), number)
        if not self._command:
            raise LaunchError(f"{source} lacks a line that names the submit command: command TEXT")

    @classmethod
    def read(cls, path: str) -> Config:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return cls(file.read(), path)

    def _read_line(self, line: str, number: int) -> None:
        if match := re.fullmatch(r"command\s+(.+)", line):
            self._command = match[1]
        elif match := re.fullmatch(r"option\s+([-\w]+)=(\S+)\s*(.*)", line):
            self._rules.setdefault(match[1].replace("-", "_"), {})[match[2]] = match[3]
        elif match := re.fullmatch(r"default\s+([-\w]+)=(\S+)", line):
            name = match[1].replace("-", "_")
            self._defaults[name] = match[2]
            if name in self._rules:
                self._late_defaults[name] = number
        elif line:
            raise LaunchError(
                f"{self._source}, line {number}: expected 'command TEXT', "
                f"'option name=value TEXT' or 'default name=value', not '{line}'"
            )

    def submit_command(self, options: dict[str, str], optional: tuple[str, ...]) -> str:
        """Text for a shell. Each option needs a rule, unless it is named in `optional`."""
        for name, number in self._late_defaults.items():
            if name not in options:
                raise LaunchError(
                    f"{self._source}, line {number}: put the default of {name} before its options"
                )
        pieces = [self._command]
        for name, value in {**self._defaults, **options}.items():
            rules = self._rules.get(name, {})
            if value in rules:
                pieces.append(rules[value])
            elif "*" in rules:
                pieces.append(rules["*"].replace("$0", shlex.quote(value)))
            elif name not in optional:
                raise LaunchError(
                    f"{self._source} has no rule for --{name.replace('_', '-')} {value}; "
                    f"it needs a line 'option {name}=* FLAGS'"
                )
        return " ".join(filter(None, pieces))
