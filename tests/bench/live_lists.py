#!/usr/bin/env python3
"""Times rnnlm-rescore as a server: a jsonl list at a time, through pipes, on one core.

It prints a line of JSON for no phrases to boost, for ten and for ten thousand.
"""

import argparse
import json
import os
import random
import statistics
import string
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def made_up_names(count: int) -> str:
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(2 * count)]
    return "".join(f"{words[2 * i]} {words[2 * i + 1]}\n" for i in range(count))


def milliseconds(command: list[str], requests: list[bytes]) -> list[float]:
    """For each request. The first includes the start."""
    times = []
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        assert server.stdin and server.stdout
        for request in requests:
            server.stdin.write(request)
            server.stdin.flush()
            answer = server.stdout.readline()
            times.append(1000 * (time.perf_counter() - start))
            assert "total" in json.loads(answer)["hypotheses"][0]
            start = time.perf_counter()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("lists", type=Path)
    parser.add_argument("--ours", type=Path, default=ROOT / "build/bin")
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    requests = args.lists.read_bytes().splitlines(keepends=True)
    rescore = [str(args.ours / "rnnlm-rescore"), "--input=jsonl", "--output=jsonl"]
    for count in 0, 10, 10_000:
        with tempfile.NamedTemporaryFile("w") as names:
            print(made_up_names(count), file=names, flush=True)
            boost = [f"--boost={names.name}"] if count else []
            first, *rest = milliseconds([*rescore, *boost, args.model, "-", "-"], requests)
        figures = {"first": first, "median": statistics.median(rest), "slowest": max(rest)}
        print(json.dumps({"phrases": count} | {k: round(v, 2) for k, v in figures.items()}))


if __name__ == "__main__":
    main()
