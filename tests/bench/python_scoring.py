"""Compares Python's batch scoring with rnnlm-score, and shows how it scales over threads.

Run it with a Python that has the package. The program is the package's own, so both run the same
build. Each time covers opening the model, reading the text and scoring it, and is the best of
several; Python's own start is left out.
"""

import argparse
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import buna
import numpy as np

PROGRAM = Path(buna.__file__).parent / "bin/rnnlm-score"


def program(args, normalize, threads):
    flags = [f"--normalize-probs={str(normalize).lower()}", f"--num-threads={threads}"]
    done = subprocess.run([PROGRAM, *flags, args.model, args.text], capture_output=True, check=True)
    return np.array(done.stdout.split(), float) / np.log(10)


def one_batch(args, normalize, threads):
    with open(args.text, encoding="utf-8") as lines:
        return buna.Model(args.model, normalize=normalize, num_threads=threads).score_batch(lines)


def python_threads(args, normalize, threads):
    model = buna.Model(args.model, normalize=normalize, num_threads=1)
    with open(args.text, encoding="utf-8") as file:
        lines = list(file)
    size = -(-len(lines) // threads)
    parts = [lines[first : first + size] for first in range(0, len(lines), size)]
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(model.score_batch, parts)))


def best_times(jobs, repeats):
    """The jobs take turns, so that a change in the machine's load meets them all."""
    times, results = np.empty((repeats, len(jobs))), []
    for repeat in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            results.append(job())
            times[repeat, index] = time.perf_counter() - start
    for result in results:
        np.testing.assert_allclose(result, results[0], atol=1e-3)
    return times.min(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    print("| Scores | Threads | `rnnlm-score` | `score_batch` | Ratio | From Python's threads |")
    print("|---|---|---|---|---|---|")
    for name, normalize in ("exact", True), ("self-normalised", False):
        for threads in sorted({1, args.threads}):
            ways = (program, one_batch, python_threads)
            jobs = [partial(way, args, normalize, threads) for way in ways]
            native, batch, shared = best_times(jobs, args.repeats)
            print(
                f"| {name} | {threads} | {native:.2f} s | {batch:.2f} s | {batch / native:.2f} "
                f"| {shared:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
