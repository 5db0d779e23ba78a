#!/usr/bin/python3
"""Writes a page for each program from its --help, and a list of them all.

Usage: tools/program_pages.py BIN FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

NOTE = "<!-- Made by `make docs` from the programs' --help. Edit that, and not this. -->"
COMMON = "Options of every program:"
OPTION = re.compile(r"^  (--[^=\s]+)=(\S*)(.*?)(?=^  --|\Z)", re.MULTILINE | re.DOTALL)


def help_of(program: Path) -> str:
    """Those with Kaldi's names write it to standard error."""
    result = subprocess.run([program, "--help"], capture_output=True, text=True, check=True)
    return result.stdout + result.stderr


def as_text(text: str) -> str:
    """Markdown that shows it on one line, also in a table."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([*<\\])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")


def table(block: str) -> str:
    title, options = block.split(":\n", 1)
    rows = [
        f"| `{name}` | {as_text(default) if default != 'unset' else ''} | {as_text(meaning)} |"
        for name, default, meaning in OPTION.findall(options)
    ]
    heading = "## " + title.removesuffix(", with their defaults")
    return "\n".join([heading, "", "| Option | Default | Meaning |", "|---|---|---|", *rows])


def section(block: str) -> str:
    if OPTION.match(block.partition(":\n")[2]):
        return table(block)
    is_laid_out = block.startswith((" ", "Usage:")) or "\n " in block
    return f"```text\n{block}\n```" if is_laid_out else as_text(block)


def pages(programs: Path) -> dict[str, str]:
    """By file name."""
    made: dict[str, str] = {}
    rows: list[str] = []
    common = ""
    for program in sorted(programs.iterdir()):
        own, _, common = help_of(program).partition(COMMON)
        blocks = own.strip().split("\n\n")
        sections = [f"# {program.name}", NOTE, *map(section, blocks)]
        sections.append(
            "It also takes [the options of every program](README.md#options-of-every-program)."
        )
        made[f"{program.name}.md"] = "\n\n".join(sections) + "\n"
        summary = re.split(r"[.:](?:\s|$)", blocks[0])[0]
        rows.append(f"| [`{program.name}`]({program.name}.md) | {as_text(summary)} |")
    listing = "\n".join(["| Program | Job |", "|---|---|", *rows])
    made["README.md"] = (
        "\n\n".join(["# The programs", NOTE, listing, table(COMMON + common)]) + "\n"
    )
    return made


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder = Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    for name, text in pages(Path(sys.argv[1])).items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
