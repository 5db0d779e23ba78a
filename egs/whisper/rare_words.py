"""Prints a list for --boost: the references' rare words, hidden among ten times as many others.

A word is rare if it is not among the text's 5,000 commonest. The others are rare words of the text
that nobody says.
"""

import argparse
import bz2
import gzip
import lzma
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

COMMON, OTHERS_FOR_EACH = 5000, 10
OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def lines_of(path: Path) -> Iterator[str]:
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        if file.is_file():
            with OPENERS.get(file.suffix, open)(file, "rt", encoding="utf-8-sig") as lines:
                yield from lines


def words_of(text: str) -> list[str]:
    """As rnnlm-wer takes them."""
    return re.findall(r"(?:[^\W_]|')+", text.lower().replace("\u2019", "'"))


def transcripts(path: Path) -> dict[str, Counter[str]]:
    rows = (line.split() for line in lines_of(path) if line.strip())
    return {key: Counter(words_of(" ".join(words))) for key, *words in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--reference", type=Path, required=True)
    parser.add_argument("--missed-by", type=Path, help="print how many these transcripts lack")
    args = parser.parse_args()
    counts = Counter(word for line in lines_of(args.text) for word in words_of(line))
    common = {word for word, _ in counts.most_common(COMMON)}
    references = transcripts(args.reference)
    rare = {word for said in references.values() for word in said if word.strip("'")} - common
    if args.missed_by:
        heard = transcripts(args.missed_by)
        missed = [
            word for key, said in references.items() for word in (said - heard[key]).elements()
        ]
        print(sum(word in rare for word in missed))
        return
    others = sorted(word for word in set(counts) - common - rare if word.isalpha())
    chosen = random.Random(0).sample(others, min(OTHERS_FOR_EACH * len(rare), len(others)))
    for word in sorted([*rare, *chosen]):
        print(word)


if __name__ == "__main__":
    main()
