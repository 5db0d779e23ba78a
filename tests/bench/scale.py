#!/usr/bin/python3
"""Runs large jobs, each at a tenth of its size and in full, on one thread and under a memory cap.

Prints a table of CPU seconds and peak resident megabytes. The exit status is 1 if a command fails,
passes its cap or gives a wrong result. It needs 2 GB of memory, and 2 GB in $TMPDIR.

    tests/bench/scale.py [JOB...]
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from prepare_scale import SENTENCE_WORDS, write_made_up_text

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/programs"))
from lattice_files import grammar_fst, write_words  # noqa: E402

PROGRAMS = Path(os.environ.get("BUNA_BUILD", ROOT / "build")).resolve() / "bin"
# Caps are on resident memory, as a scheduler's are. These only stop a command that runs away.
MOST_CPU_SECONDS = 300
SPARE_MEGABYTES = 1000

XCONFIG = """input dim={0} name=input
fast-lstm-layer name=lstm cell-dim={0}
output-layer name=output include-log-softmax=false dim={0} param-stddev=0.02
"""
FIT = "rnnlm-fit --use-gpu=no --xconfig=xconfig"
SYMBOLS = "--bos-symbol=1 --eos-symbol=2"
PARTS = "model/word_embedding.final.mat model/final.raw"
RESCORE = "rnnlm-rescore --old-lm=G.fst"
SPECIAL = ["<eps>", "<s>", "</s>", "<brk>", "<unk>"]
WORDS = np.array([*SPECIAL, *(f"w{i}" for i in range(10_000))])  # of the untrained model
WORD_COST = math.log(len(WORDS))  # in the old LM


class Failure(Exception):
    pass


def expect(condition, what):
    if not condition:
        raise Failure(f"expected {what}")


class Run:
    """One job at one size, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.random = np.random.default_rng(0)
        self.figures = {}  # by step: CPU seconds, peak megabytes and the cap

    def shell(self, command, status=0):
        env = {**os.environ, "PATH": f"{PROGRAMS}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=env,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != status:
            raise Failure(f"status {result.returncode} from {command}\n{result.stderr[-1000:]}")
        return result

    def measure(self, step, cap, command, status=0):
        """The first program of the command is the one that counts."""
        limits = f"ulimit -t {MOST_CPU_SECONDS} -d {1000 * (2 * cap + SPARE_MEGABYTES)}"
        # The peak of a child of ours would start at our own.
        result = self.shell(f"{limits}; command time -qo usage -f '%U %S %M' {command}", status)
        user, system, kibibytes = map(float, self.read("usage").split())
        self.figures[step] = user + system, kibibytes * 1024 / 1e6, cap
        return result

    def read(self, name):
        return (self.folder / name).read_text()

    def write(self, name, lines):
        with open(self.folder / name, "w") as file:
            file.writelines(f"{line}\n" for line in lines)

    def dev_perplexity(self):
        return json.loads(self.read("m/model.json"))["training"]["dev_perplexity"]

    def draw_ids(self, *shape):
        return self.random.integers(len(SPECIAL), len(WORDS), shape)

    def make_models(self, dim=128):
        """An untrained RNNLM, which likes all words about as well, and an even bigram model."""
        (self.folder / "model/config").mkdir(parents=True)
        write_words(self.folder / "model/config/words.txt", WORDS)
        self.write("xconfig", [XCONFIG.format(dim)])
        self.shell(
            f"rnnlm-init --num-words={len(WORDS)} xconfig model/final.raw"
            " model/word_embedding.final.mat"
        )
        unigrams = [(i, i, WORD_COST, i) for i in range(len(SPECIAL), len(WORDS))]
        after_a_word = (math.inf, [(len(WORDS), 0, 0, 0)])
        states = [(0, unigrams), *[after_a_word] * (len(WORDS) - 1)]
        (self.folder / "G.fst").write_bytes(grammar_fst(1, states))

    def write_lattice(self, length, width, choices, epsilons=False):
        """Joins each of `width` states to each of the next by `choices` arcs, `length` times.

        Returns the words of the best path. The others' arcs cost more, but are within the beam.
        """
        step, source, target, _ = np.indices((length, width, width, choices))
        words = self.draw_ids(*step.shape)
        if epsilons:
            words[..., -1] = 0
        acoustic = self.random.integers(100, 150, step.shape)
        acoustic[:, 0, 0, 0] = 75
        columns = step * width + source, (step + 1) * width + target, words, acoustic
        line = f"{{}} {{}} {{}} {WORD_COST:.2f},{{}},1_2_2"
        arcs = map(line.format, *(column.ravel().tolist() for column in columns))
        self.write("lattice.txt", ["u ", *arcs, length * width, ""])
        return WORDS[words[:, 0, 0, 0]].tolist()

    def expect_best_path(self, archive, words):
        command = f"{RESCORE} --weight=0 --beam=0 --output=text model ark:{archive} -"
        expect(self.shell(command).stdout.split() == ["u", *words], f"the best path in {archive}")


def fit_on_text(run, words, kinds, dim, cap):
    part = 5_000_000  # is repeated, since making more would take longer than the job
    write_made_up_text(run.folder, part, kinds)
    run.shell(f"for i in $(seq {words // part}); do cat train.txt; done >text")
    run.write("xconfig", [XCONFIG.format(dim)])
    command = f"{FIT} --epochs=0.002 --dev=dev.txt text m"
    log = run.measure("rnnlm-fit, 0.002 epochs", cap, command).stderr
    expect(f"with {words} words" in log, "every word to be read")
    expect(run.dev_perplexity() < kinds / 10, "a model that has learnt something")


def text(run, words):
    fit_on_text(run, words, kinds=200_000, dim=16, cap=250)


def stream(run, words):
    """The cap is a tenth of the full text."""
    fit_on_text(run, words, kinds=30_000, dim=8, cap=100)
    expect((run.folder / "text").stat().st_size >= 5 * words, "five bytes a word")


def examples(run, words):
    sentences = run.draw_ids(10**6 // SENTENCE_WORDS, SENTENCE_WORDS).tolist()
    run.write("ids", ("1 " + " ".join(map(str, ids)) for ids in sentences))
    stream = f"'for i in $(seq {words // 10**6}); do cat ids; done |'"
    command = f"rnnlm-get-egs --vocab-size={len(WORDS)} {stream} ark:/dev/null"
    log = run.measure("rnnlm-get-egs", 50, command).stderr
    expect(f"Packed {words // SENTENCE_WORDS} sentences" in log, "every sentence to be packed")


def vocabulary(run, size):
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    digits = (np.arange(size)[:, None] * 1_000_003 // 26 ** np.arange(7)) % 26
    words = letters[digits].view("U7").ravel()
    frequent = words[(float(size) ** run.random.random(size + 2000)).astype(int) - 1]
    lines = list(map(" ".join, np.append(words, frequent).reshape(-1, SENTENCE_WORDS).tolist()))
    run.write("train", lines[:-100])
    run.write("dev", lines[-100:])
    run.write("xconfig", [XCONFIG.format(32)])

    # In full, a table of all words takes 128 MB, and the scores of the dev text would take 8 GB.
    run.measure("rnnlm-fit, with an evaluation", 700, f"{FIT} --epochs=0.02 --dev=dev train m")
    description = json.loads(run.read("m/model.json"))
    expect(description["vocabulary"]["size"] == size + len(SPECIAL), "every word in the model")
    run.measure("rnnlm-export", 400, "rnnlm-export m packed")
    summary = json.loads(run.measure("rnnlm-score", 400, "rnnlm-score --summary m dev").stdout)
    expect(
        math.isclose(summary["perplexity"], run.dev_perplexity(), rel_tol=1e-3),
        "the perplexity that training found",
    )
    quick = "rnnlm-score --normalize-probs=false"
    scores = run.measure("the same, packed and unnormalised", 120, f"{quick} packed dev").stdout
    expect(scores == run.shell(f"{quick} m dev").stdout, "the directory's scores")


def sentence(run, length):
    run.make_models()
    run.write("text", map(" ".join, WORDS[run.draw_ids(20, length) % 100 + len(SPECIAL)]))
    run.measure("rnnlm-fit on 20 such", 100, f"{FIT} --epochs=1 --dev=text text m")
    scores = run.measure("rnnlm-score on them", 50, "rnnlm-score m text").stdout.split()
    perplexity = math.exp(-sum(map(float, scores)) / (20 * (length + 1)))
    trained = run.dev_perplexity()
    expect(math.isclose(perplexity, trained, rel_tol=1e-3), "the perplexity that training found")

    best = run.write_lattice(length, 1, 4, epsilons=True)
    run.measure("rnnlm-rescore, as a lattice", 150, f"{RESCORE} model ark:lattice.txt ark:out")
    run.expect_best_path("out", best)
    add = f"lattice-lmrescore-kaldi-rnnlm {SYMBOLS} --lm-scale=0.5 {PARTS} ark:lattice.txt ark:out"
    run.measure("lattice-lmrescore-kaldi-rnnlm", 1000, add)
    run.expect_best_path("out", best)

    run.write("ref", [" ".join(["u", *(w if i % 10 else "other" for i, w in enumerate(best))])])
    command = f"{RESCORE} --output=text --reference=ref model ark:lattice.txt out"
    report = run.measure("rnnlm-rescore --reference", 150, command).stdout
    expect(report.count(f"[ {length // 10} / {length}, 0 ins") == 3, "a tenth to be wrong")


def rescore(run, best):
    run.make_models()
    cap = 300
    run.measure("rnnlm-rescore", cap, f"{RESCORE} model ark:lattice.txt ark:out")
    run.expect_best_path("out", best)
    words = run.measure("--output=text", cap, f"{RESCORE} --output=text model ark:lattice.txt -")
    expect(words.stdout.split() == ["u", *best], "the best path's words")
    program = "lattice-lmrescore-kaldi-rnnlm-pruned"
    run.measure(program, cap, f"{program} {SYMBOLS} G.fst {PARTS} ark:lattice.txt ark:out")
    run.expect_best_path("out", best)


def deep(run, arcs):
    rescore(run, run.write_lattice(arcs // 100, 5, 4))


def dense(run, arcs):
    rescore(run, run.write_lattice(100, 10, arcs // 10**4))


def chain(run, arcs):
    run.make_models(dim=16)
    best = run.write_lattice(arcs, 1, 1)
    words = run.measure("rnnlm-rescore", 900, f"{RESCORE} --output=text model ark:lattice.txt -")
    expect(words.stdout.split() == ["u", *best], "the path's words")


def nbest(run, size):
    run.make_models()
    run.write_lattice(40, 1, 1000)
    command = f"{RESCORE} --output=nbest --nbest-size={size} model ark:lattice.txt list"
    run.measure("rnnlm-rescore, from a lattice", 200, command)
    listed = [line.split() for line in run.read("list").splitlines()]
    costs = np.array([float(row[1]) + 0.1 * float(row[2]) for row in listed])
    expect(len({tuple(row[3:]) for row in listed}) == size, "as many different sentences")
    expect(np.diff(costs).min() > -1e-3, "the best first")

    command = f"rnnlm-rescore --input=nbest --weight=1 --output=nbest --nbest-size={size}"
    rescored = run.measure("rnnlm-rescore, list to list", 350, f"{command} model list -").stdout
    rows = [line.split() for line in rescored.splitlines()]
    expect(sorted(r[3:] for r in rows) == sorted(r[3:] for r in listed), "the same sentences")
    ids = {word: str(number) for number, word in enumerate(WORDS)}
    run.write("ids", (" ".join([row[0], *map(ids.get, row[3:])]) for row in rows))
    command = f"rnnlm-sentence-probs {SYMBOLS} model/final.raw model/word_embedding.final.mat ids"
    lines = run.measure("rnnlm-sentence-probs", 60, command).stdout.splitlines()
    scores = [sum(map(float, line.split()[1:])) for line in lines]
    expect(np.allclose([-float(row[1]) for row in rows], scores, atol=0.01), "the same scores")


def lists(run, size):
    """Ten hypotheses each, of which the second is right and has a boosted phrase."""
    run.make_models(32)
    words = WORDS[run.draw_ids(size // 10, 20)].tolist()
    heard = [
        [" ".join([*start, f"name{n}" if k == 1 else f"w{k}"]) for k in range(10)]
        for n, start in enumerate(words)
    ]
    run.write("ref", (f"u{n} {texts[1]}" for n, texts in enumerate(heard)))
    run.write("names", (f"name{n}" for n in range(len(heard))))
    run.write(
        "tsv",
        (f"u{n}\t{-k}\t{text}" for n, texts in enumerate(heard) for k, text in enumerate(texts)),
    )
    run.write(
        "jsonl",
        (
            json.dumps({"id": f"u{n}", "hypotheses": [{"text": text} for text in texts]})
            for n, texts in enumerate(heard)
        ),
    )
    command = "rnnlm-rescore --weight=0.1 --boost=names --boost-weight=20"
    run.measure("rnnlm-rescore --boost, tsv", 250, f"{command} --input=tsv model tsv best")
    expect(run.read("best") == run.read("ref"), "the boosted hypotheses")
    reported = f"{command} --input=jsonl --reference=ref --report=page model jsonl best"
    expect("after  %WER 0.00" in run.measure("jsonl, --report", 300, reported).stdout, "no error")
    expect(len(run.read("page")) < 200_000, "a page of bounded size")
    expect("%WER 0.00" in run.measure("rnnlm-wer", 100, "rnnlm-wer ref best").stdout, "no error")


def prose(run, words):
    """All in one paragraph."""
    sentences = (f"The {' '.join(row)}." for row in WORDS[run.draw_ids(1000, 9)].tolist())
    run.write("document", list(sentences) * (words // 10_000))
    run.write("xconfig", [XCONFIG.format(32)])
    run.measure("rnnlm-fit --prose, 0.002 epochs", 200, f"{FIT} --prose --epochs=0.002 document m")
    expect(math.isfinite(run.dev_perplexity()), "a model")


def endless_line(run, size):
    run.shell(f"truncate --size={size} text")
    log = run.measure("rnnlm-fit refuses it", 1700, "rnnlm-fit text m", status=255).stderr
    expect("shorter than 1 GiB" in log, "the limit to be stated")


# By name: the function, the full size, and what has that size.
JOBS = {
    "text": (text, 10**8, "words of text"),
    "stream": (stream, 2 * 10**8, "words of text, ten times the cap"),
    "examples": (examples, 10**8, "words of text, as ids"),
    "vocabulary": (vocabulary, 10**6, "words of vocabulary"),
    "sentence": (sentence, 10**4, "words in a sentence"),
    "deep": (deep, 10**6, "arcs, 100 for each word"),
    "dense": (dense, 10**6, "arcs for 100 words"),
    "chain": (chain, 10**6, "arcs in one path"),
    "nbest": (nbest, 10**4, "hypotheses of 40 words"),
    "lists": (lists, 10**6, "hypotheses of 21 words"),
    "prose": (prose, 2 * 10**7, "words of prose"),
    "line": (endless_line, 2 * 10**10, "bytes in one line"),
}


def run_job(name):
    """Prints the job's rows, and returns whether all was well."""
    job, full_size, unit = JOBS[name]
    figures = []
    for size in full_size // 10, full_size:
        with tempfile.TemporaryDirectory() as folder:
            run = Run(Path(folder))
            try:
                job(run, size)
            except Failure as failure:
                print(f"{name} FAILED at size {size}: {failure}", file=sys.stderr)
                return False
            figures.append(run.figures)
    heading, within_caps = f"`{name}`: {full_size:,} {unit}", True
    for step, (seconds, peak, cap) in figures[1].items():
        small_seconds, small_peak, _ = figures[0][step]
        passed = max(small_peak, peak) > cap
        within_caps &= not passed
        print(
            f"| {heading} | {step} | {small_seconds:.2f} | {seconds:.2f}"
            f" | {seconds / max(small_seconds, 0.01):.1f} | {small_peak:.0f} | {peak:.0f}"
            f" | {peak / small_peak:.1f} | {cap}{' EXCEEDED' if passed else ''} |",
            flush=True,
        )
        heading = ""
    return within_caps


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    names = parser.parse_args().jobs or list(JOBS)
    if unknown := [name for name in names if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]}; choose from {', '.join(JOBS)}")
    print("| Job | Step | CPU s, a tenth | full | ratio | Peak MB, a tenth | full | ratio | Cap |")
    print("|---|---|" + "--:|" * 7, flush=True)
    results = [run_job(name) for name in names]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
