#!/usr/bin/env python3
"""Scores and rescores n-best lists with a Hugging Face model, beside the engines that users have.

It prints a line of JSON for each job. Speeds are hypothesis words a second. Ours are of whole
processes, opening the model included, and the peer's leave that out.
"""

import argparse
import itertools
import json
import math
import re
import subprocess
import tempfile
from pathlib import Path

from packed_model import Command, run

ROOT = Path(__file__).resolve().parents[2]


def report(job: str, **figures: float) -> None:
    print(json.dumps({"job": job} | {k: round(v, 4) for k, v in figures.items()}), flush=True)


def run_peer(args: argparse.Namespace, engine: str) -> tuple[list[list[str]], float]:
    """Its rows of a score and a sentence, and its speed."""
    options = [f"--engine={engine}", f"--every={args.every}", f"--threads={args.threads}"]
    command = [args.python, args.peer, *options, args.folder, args.lists]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    speed = float(re.findall(r"(\d+) a second", result.stderr)[-1])
    return [line.split("\t") for line in result.stdout.splitlines()], speed


def measure(args: argparse.Namespace, work: Path) -> None:
    peers = {engine: run_peer(args, engine) for engine in args.engines.split(",")}
    fastest = max(speed for _, speed in peers.values())
    exact, sentences = zip(*peers["tree"][0], strict=True)
    words = sum(len(sentence.split()) for sentence in sentences)
    (work / "text").write_text("\n".join(sentences) + "\n", encoding="utf-8")

    def accuracy(scores: list[str]) -> dict[str, float]:
        errors = [float(a) - float(b) for a, b in zip(exact, scores, strict=True)]
        return {
            "largest_error": max(map(abs, errors)),
            "word_perplexity_ratio": math.exp(sum(errors) / words),
        }

    def timed(program: str, *arguments: str | Path) -> tuple[str, dict[str, float]]:
        command: Command = [args.ours / program, f"--num-threads={args.threads}", *arguments]
        result = run(command, args.runs)
        speed = words / result.seconds
        return result.output, {"speed": speed, "times": speed / fastest, "mb": result.resident_mb}

    for engine, (rows, speed) in peers.items():
        report(engine, speed=speed, **accuracy([row[0] for row in rows]))
    run([args.ours / "rnnlm-export", "--quantize=int8", args.folder, work / "int8"])
    for job, model in (("fp32", args.folder), ("int8", work / "int8")):
        output, figures = timed("rnnlm-score", model, work / "text")
        report(job, **figures, **accuracy(output.split()))
    if not args.model:
        return

    with open(args.lists, encoding="utf-8") as rows_of_lists:
        lists = [[*group] for _, group in itertools.groupby(rows_of_lists, lambda r: r.split()[0])]
    (work / "lists").write_text("".join(map("".join, lists[:: args.every])), encoding="utf-8")
    flags = [f"--config={args.config}", f"--reference={args.reference}", f"--add-model={work}/int8"]
    for job, form in (("rescoring everything", "jsonl"), ("rescoring shortlists", "text")):
        files = [args.model, work / "lists", work / "out"]
        output, figures = timed("rnnlm-rescore", "--input=tsv", f"--output={form}", *flags, *files)
        report(job, **figures, error_rate=float(re.findall(r"after +%WER (\S+)", output)[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a Hugging Face model")
    parser.add_argument("lists", type=Path, help="rows utterance<TAB>score<TAB>text")
    parser.add_argument("--python", required=True, help="one with transformers and ctranslate2")
    parser.add_argument("--peer", type=Path, default=ROOT.parent / "shared/bench/hf_peer.py")
    parser.add_argument("--engines", default="padded,tree,ctranslate2", help="tree is needed")
    parser.add_argument("--ours", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--model", type=Path, help="ours, to rescore with as well")
    parser.add_argument("--config", type=Path, help="with --model: weights for the two")
    parser.add_argument("--reference", type=Path, help="with --model")
    parser.add_argument("--every", type=int, default=20, help="take every Nth list")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=1, help="of ours, of which the fastest counts")
    args = parser.parse_args()
    if args.model and not (args.config and args.reference):
        parser.error("--model needs --config and --reference")
    with tempfile.TemporaryDirectory() as work:
        measure(args, Path(work))


if __name__ == "__main__":
    main()
