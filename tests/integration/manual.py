"""The manual's examples, for tests to run."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def examples(text, language="sh"):
    """Every block of code in that language in some Markdown."""
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def example(page, heading, language="sh"):
    """The first block of code in that language under a heading of docs/PAGE."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = re.split(rf"^#+ {re.escape(heading)}\n", text, flags=re.MULTILINE)[1]
    return examples(section, language)[0]
