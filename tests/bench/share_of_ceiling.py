"""Prints what share of the machine's matrix-product speed rnnlm-train reaches.

Usage: share_of_ceiling.py PRODUCTS_JSON VERSUS_JSON_LINES
"""

import json
import sys
from pathlib import Path

DIMS = {"train-small": 256, "train-large": 1024}
SAMPLES = 512


def flops_per_word(dim: int) -> float:
    """Of the network's and the output layer's products: forward, and twice that backward.

    Padding and natural gradient are not counted, so the share is a lower bound.
    """
    weights = 16 * dim * dim
    return 6 * (weights + SAMPLES * dim)


def main(products: str, versus: str) -> None:
    rows = json.loads(Path(products).read_text())["benchmarks"]
    ceiling = max(row["flops"] for row in rows if row["name"].startswith("square/"))
    print(f"ceiling: {ceiling / 1e9:.0f} GFLOP/s")
    for result in map(json.loads, Path(versus).read_text().splitlines()):
        for side in ("kaldi", "ours") if result["job"] in DIMS else ():
            rate = result[side]["per_s"] * flops_per_word(DIMS[result["job"]])
            print(f"{result['job']}, {side}: {rate / 1e9:.0f} GFLOP/s, {rate / ceiling:.0%} of it")


if __name__ == "__main__":
    main(*sys.argv[1:])
