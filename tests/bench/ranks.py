#!/usr/bin/env python3
"""Times rnnlm-fit as one rank and as two, with one core each. Prints a JSON object for each run.

Usage: tests/bench/ranks.py TEXT [options of rnnlm-fit]

The speeds are those of the training steps, from metrics.jsonl. Run it on a quiet machine.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

FIT = Path(os.environ.get("BUNA_BUILD", Path(__file__).parents[2] / "build")) / "bin/rnnlm-fit"
DEFAULTS = ["--use-gpu=no", "--num-threads=1", "--preset=small", "--epochs=0.2"]
ROUNDS = int(os.environ.get("ROUNDS", 2))


def train(ranks, text, options):
    mpirun = ["mpirun", "-n", str(ranks), "--allow-run-as-root", "--use-hwthread-cpus"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        command = [*mpirun, "--bind-to", "hwthread", FIT, *DEFAULTS, *options, text, folder]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(result.stderr)
        metrics = json.loads(Path(folder, "metrics.jsonl").read_text().splitlines()[-1])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "ranks": ranks,
        "cpu_seconds": round(sum(after[:2]) - sum(before[:2]), 2),
        **{name: metrics[name] for name in ("words_per_second", "seconds", "dev_perplexity")},
    }


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    best = {1: 0, 2: 0}
    for ranks in [1, 2] * ROUNDS:
        run = train(ranks, sys.argv[1], sys.argv[2:])
        best[ranks] = max(best[ranks], run["words_per_second"])
        print(json.dumps(run), flush=True)
    print(json.dumps({"speed_up": round(best[2] / best[1], 3)}))


if __name__ == "__main__":
    main()
