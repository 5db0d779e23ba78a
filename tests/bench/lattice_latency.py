#!/usr/bin/env python3
"""Times rescoring as a live recogniser meets it: one lattice at a time, through pipes, on one core.

  lattice_latency.py --data DIR --kaldi KALDI/bin    our pruned rescorer beside Kaldi's
  lattice_latency.py --data DIR --int8               a packed int8 model beside its fp32 form

DIR holds lat.test.gz (binary compact lattices), words.txt, lm.arpa.xz (the model that decoded them)
and rnnlm.tar.xz (a Kaldi RNNLM directory). Loading is not counted. Prints one JSON object.
"""

import argparse
import gzip
import io
import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

HEADER = struct.Struct("<i10s20siiQqqq")  # the last but one is the number of states
PIPES = ["ark:-", "ark,f:-"]
Command = list[str | Path]


def read_entry(stream: IO[bytes]) -> bytes:
    """The next key and binary compact lattice; empty at the end."""
    entry = bytearray()

    def take(size: int) -> bytes:
        data = stream.read(size)
        entry.extend(data)
        return data

    while (byte := take(1)) != b" ":
        if not byte:
            return b""
    for _ in range(HEADER.unpack(take(HEADER.size))[-2]):
        (frames,) = struct.unpack("<8xi", take(12))
        (arcs,) = struct.unpack_from("<q", take(4 * frames + 8), 4 * frames)
        for _ in range(arcs):
            (frames,) = struct.unpack("<16xi", take(20))
            take(4 * frames + 4)
    return bytes(entry)


def seconds_for(lattice: bytes, process: "subprocess.Popen[bytes]") -> float:
    assert process.stdin and process.stdout
    start = time.perf_counter()
    process.stdin.write(lattice)
    process.stdin.flush()
    if not read_entry(process.stdout):
        sys.exit(f"no answer from {process.args!r}")
    return time.perf_counter() - start


def measure(sides: dict[str, Command], lattices: list[bytes]) -> dict[str, dict[str, float]]:
    """Milliseconds by side. The sides take turns, so that a busy spell slows both."""
    env = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    times: dict[str, list[float]] = {side: [] for side in sides}
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        processes = {
            side: stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env))
            for side, command in sides.items()
        }
        for lattice in [lattices[0], *lattices]:  # the first answer waits for the loading
            for side, process in processes.items():
                times[side].append(1000 * seconds_for(lattice, process))
    figures = {"median": statistics.median, "slowest": max, "mean": statistics.fmean}
    return {
        side: {name: round(figure(values[1:]), 2) for name, figure in figures.items()}
        for side, values in times.items()
    }


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def kaldi_and_ours(data: Path, kaldi: Path, ours: Path) -> dict[str, Command]:
    words = f"--read-symbol-table={data / 'words.txt'}"
    run(kaldi / "arpa2fst", "--disambig-symbol=#0", words, "xzcat lm.arpa.xz |", "G.fst")
    features = ["rnnlm/word_feats.txt", "rnnlm/feat_embedding.final.mat"]
    run(ours / "rnnlm-get-word-embedding", *features, "embedding.mat")
    options = [*Path("rnnlm/special_symbol_opts.txt").read_text().split(), "--max-ngram-order=4"]
    arguments = [*options, "G.fst", "embedding.mat", "rnnlm/final.raw", *PIPES]
    program = "lattice-lmrescore-kaldi-rnnlm-pruned"
    return {"kaldi": [kaldi / program, *arguments], "ours": [ours / program, *arguments]}


def fp32_and_int8(data: Path, model: Path, ours: Path) -> dict[str, Command]:
    run(ours / "rnnlm-export", "--format=packed", model, "fp32")
    run(ours / "rnnlm-export", "--format=packed", "--quantize=int8", model, "int8")
    options = ["--old-lm=lm.arpa.xz", f"--words={data / 'words.txt'}"]
    return {side: [ours / "rnnlm-rescore", *options, side, *PIPES] for side in ("fp32", "int8")}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=path, required=True)
    parser.add_argument("--ours", type=path, default="build/bin", help="the folder of our programs")
    parser.add_argument("--set", default="test", help="use lat.SET.gz")
    parser.add_argument("--model", type=path, help="for --int8, in place of rnnlm.tar.xz")
    peer = parser.add_mutually_exclusive_group(required=True)
    peer.add_argument("--kaldi", type=path, help="the folder of Kaldi's programs")
    peer.add_argument("--int8", action="store_true")
    args = parser.parse_args()

    archive = io.BytesIO(gzip.decompress((args.data / f"lat.{args.set}.gz").read_bytes()))
    lattices = list(iter(lambda: read_entry(archive), b""))
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        run("tar", "xf", args.data / "rnnlm.tar.xz")
        Path("lm.arpa.xz").symlink_to(args.data / "lm.arpa.xz")
        if args.int8:
            sides = fp32_and_int8(args.data, args.model or Path("rnnlm"), args.ours)
        else:
            sides = kaldi_and_ours(args.data, args.kaldi, args.ours)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        milliseconds = measure(sides, lattices)
    slow, fast = milliseconds.values()
    speedup = {name: round(slow[name] / fast[name], 2) for name in slow}
    print(json.dumps({"lattices": len(lattices), "ms": milliseconds, "speedup": speedup}))


if __name__ == "__main__":
    main()
