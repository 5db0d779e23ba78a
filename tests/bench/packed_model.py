#!/usr/bin/env python3
"""Measures packed models, and prints a line of JSON for each job.

  packed_model.py open --kaldi KALDI/bin
      Opens a model of 400,000 words and dimension 512 and scores one sentence, self-normalised.
  packed_model.py int8 --model MODEL --text TEXT --old-lm LM --words WORDS --lattices ARK
      Compares a trained model's int8 and fp32 files: size, perplexity, and the time to rescore
      lattices one at a time on one core.

Whole processes are timed, the best of --runs, with the files in the page cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

XCONFIG = """\
input dim={dim} name=input
relu-renorm-layer name=tdnn1 dim={dim} input=Append(0, IfDefined(-1))
fast-lstmp-layer name=lstm1 cell-dim={dim}
relu-renorm-layer name=tdnn2 dim={dim} input=Append(0, IfDefined(-3))
fast-lstmp-layer name=lstm2 cell-dim={dim}
relu-renorm-layer name=tdnn3 dim={dim} input=Append(0, IfDefined(-3))
output-layer name=output dim={dim} include-log-softmax=false param-stddev=0.05
"""
SPECIAL = ["<eps>", "<s>", "</s>", "<brk>", "<unk>"]
SENTENCE_WORDS = 20
KINDS = {"fp32": "none", "int8": "int8"}

Command = list[str | Path]


@dataclass(order=True)
class Run:
    seconds: float
    cpu_seconds: float
    resident_mb: float
    output: str


def run(command: Command, times: int = 1) -> Run:
    """The fastest run of a command."""
    runs = []
    for _ in range(times):
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=out, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            out.seek(0)
            log.seek(0)
            if status:
                sys.exit(log.read())
            cpu_seconds = usage.ru_utime + usage.ru_stime
            runs.append(Run(seconds, cpu_seconds, usage.ru_maxrss / 1024, out.read()))
    return min(runs)


def export(args: argparse.Namespace, model: Path, packed: Path, kind: str) -> dict[str, float]:
    run([args.ours / "rnnlm-export", f"--quantize={KINDS[kind]}", model, packed])
    return {"file_mb": round(packed.stat().st_size / 1e6, 2)}


def figures(result: Run) -> dict[str, float]:
    return {
        "seconds": round(result.seconds, 4),
        "cpu_seconds": round(result.cpu_seconds, 4),
        "resident_mb": round(result.resident_mb, 1),
    }


def measure_opening(args: argparse.Namespace, work: Path) -> dict[str, dict[str, float]]:
    network, embedding = work / "final.raw", work / "word_embedding.final.mat"
    (work / "config").mkdir()
    (work / "xconfig").write_text(XCONFIG.format(dim=args.dim))
    with open(work / "config/words.txt", "w") as words:
        for number in range(args.words):
            print(SPECIAL[number] if number < len(SPECIAL) else f"w{number}", number, file=words)
    run(
        [
            args.ours / "rnnlm-init",
            f"--num-words={args.words}",
            work / "xconfig",
            network,
            embedding,
        ]
    )
    # Words far apart touch the most pages.
    ids = range(len(SPECIAL), args.words, args.words // SENTENCE_WORDS)
    (work / "text").write_text(" ".join(f"w{number}" for number in ids) + "\n")
    (work / "ids").write_text(" ".join(["key", *map(str, ids)]) + "\n")

    report = {}
    for side, programs in {"kaldi": args.kaldi, "unpacked": args.ours}.items():
        if programs:
            command = [programs / "rnnlm-sentence-probs", "--bos-symbol=1", "--eos-symbol=2"]
            result = run([*command, network, embedding, work / "ids"], args.runs)
            score = sum(map(float, result.output.split()[1:]))
            report[side] = figures(result) | {"score": round(score, 3)}
    for kind in KINDS:
        report[kind] = export(args, work, work / kind, kind)
        command = [args.ours / "rnnlm-score", "--normalize-probs=false", work / kind, work / "text"]
        result = run(command, args.runs)
        report[kind] |= figures(result) | {"score": float(result.output)}
        if args.kaldi:
            report[kind]["times_sooner"] = round(report["kaldi"]["seconds"] / result.seconds, 1)
    return report


def measure_int8(args: argparse.Namespace, work: Path) -> dict[str, dict[str, float]]:
    report = {}
    for kind in KINDS:
        report[kind] = export(args, args.model, work / kind, kind)
        summary = run([args.ours / "rnnlm-score", "--summary", work / kind, args.text]).output
        report[kind]["perplexity"] = round(json.loads(summary)["perplexity"], 3)
        flags = ["--num-threads=1", f"--old-lm={args.old_lm}", f"--words={args.words}"]
        files = [work / kind, f"ark:{args.lattices}", "ark:/dev/null"]
        report[kind] |= figures(run([args.ours / "rnnlm-rescore", *flags, *files], args.runs))
    ratios = {name: report["int8"][name] / value for name, value in report["fp32"].items()}
    return report | {"int8/fp32": {name: round(ratio, 4) for name, ratio in ratios.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ours", type=Path, default=Path(__file__).parents[2] / "build/bin")
    parser.add_argument("--runs", type=int, default=3)
    jobs = parser.add_subparsers(required=True)
    opening = jobs.add_parser("open")
    opening.add_argument("--kaldi", type=Path, help="the folder of Kaldi's programs")
    opening.add_argument("--words", type=int, default=400_000)
    opening.add_argument("--dim", type=int, default=512)
    opening.set_defaults(measure=measure_opening)
    int8 = jobs.add_parser("int8")
    for name in ("--model", "--text", "--old-lm", "--words", "--lattices"):
        int8.add_argument(name, type=Path, required=True)
    int8.set_defaults(measure=measure_int8)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print(json.dumps(args.measure(args, Path(work))))


if __name__ == "__main__":
    main()
