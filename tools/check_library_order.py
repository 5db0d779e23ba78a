#!/usr/bin/env python3
"""Checks that each library includes only those above it in the table of docs/architecture.md.

Usage: tools/check_library_order.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Outside headers that only one folder of src/ may include.
OWNERS = {
    r"cuda_|cublas|nccl|cooperative_groups": "cudamatrix",
    r"mpi\.h": "parallel/mpi",
    r"hwy/|cblas\.h": "matrix/cpu",
    r"fst/": "lat",
    r"sentencepiece": "text",
    r"pcre2": "text/tokenizer",
    r"onnx": "formats/onnx",
}


def documented_levels(architecture: str) -> dict[str, int]:
    """Each folder's row in the table. Folders that share a row may not use each other."""
    table = architecture[architecture.index("| `src/` | Its job |") :].split("\n\n")[0]
    return {
        folder: level
        for level, row in enumerate(table.splitlines()[2:])
        for folder in re.findall(r"`(\w+)`", row.split("|")[1])
    }


def breaches(path: Path, text: str, levels: dict[str, int]) -> Iterator[str]:
    """What is wrong with the source file at that path under src/."""
    library = path.parts[0]
    if library not in levels:
        yield f"src/{path}: the table does not list {library}"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if not (include := re.match(r'\s*#\s*include\s*["<]([^">]+)', line)):
            continue
        header = include[1]
        used = header.split("/")[0]
        place = f"src/{path}:{number}"
        if ".." in header.split("/"):
            yield f"{place}: name {header} from src/"
        elif used != library and levels.get(used, -1) >= levels[library]:
            yield f"{place}: {library} may not use {used}, which is not above it"
        for pattern, owner in OWNERS.items():
            if re.match(pattern, header) and not path.is_relative_to(owner):
                yield f"{place}: only {owner} may include {header}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    levels = documented_levels((root / "docs/architecture.md").read_text("utf-8"))
    found = [
        breach
        for source in sorted((root / "src").rglob("*"))
        if source.suffix in (".h", ".cc", ".cu", ".cuh")
        for breach in breaches(source.relative_to(root / "src"), source.read_text("utf-8"), levels)
    ]
    for breach in found:
        print(breach, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
