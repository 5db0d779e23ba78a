"""Lattices, n-gram models and a tiny RNNLM for tests, with slow and plain ways to score them."""

import itertools
import math
import struct
from collections import defaultdict

import numpy as np
from kaldi_files import write_matrix

WORDS = ["<eps>", "<s>", "</s>", "<brk>", "<unk>", "a", "b", "c", "d", "e", "rare"]
ID = {word: number for number, word in enumerate(WORDS)}
KNOWN = ["a", "b", "c", "d", "e"]  # to the n-gram model
XCONFIG = """input dim=8 name=input
relu-renorm-layer name=tdnn dim=8 input=Append(0, IfDefined(-1))
fast-lstm-layer name=lstm cell-dim=8
output-layer name=output include-log-softmax=false dim=8 param-stddev=1.0
"""


def write_words(path, words):
    path.write_text("".join(f"{word} {number}\n" for number, word in enumerate(words)))


def make_model(buna, name, seed):
    """A Kaldi RNNLM directory for WORDS with random parameters."""
    folder = buna.folder / name
    (folder / "config").mkdir(parents=True)
    write_words(folder / "config/words.txt", WORDS)
    (folder / "config/xconfig").write_text(XCONFIG)
    (folder / "special_symbol_opts.txt").write_text("--bos-symbol=1 --eos-symbol=2 --brk-symbol=3")
    embedding = np.random.default_rng(seed).normal(size=(len(WORDS), 8))
    write_matrix(folder / "word_embedding.final.mat", embedding)
    buna(f"rnnlm-init --srand={seed} {name}/config/xconfig {name}/final.raw")


def word_costs(buna, sentences, model="model"):
    """For each tuple of ids, the RNNLM's unnormalized cost of each word and of the end."""
    sentences = list(sentences)
    text = "".join(f"key {' '.join(map(str, words))}\n" for words in sentences)
    (buna.folder / "sentences").write_text(text)
    lines = buna(
        "rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2"
        f" {model}/final.raw {model}/word_embedding.final.mat sentences"
    ).stdout.splitlines()
    return {
        s: [-float(x) for x in line.split()[1:]] for s, line in zip(sentences, lines, strict=True)
    }


def grammar_fst(start, states):
    """A G.fst. A state is its final cost and its arcs, each (input, output, cost, target)."""
    parts = [
        struct.pack("<ii6si8s", 2125659606, 6, b"vector", 8, b"standard"),
        struct.pack("<iiQqqq", 2, 0, 3, start, len(states), 0),
    ]
    for final_cost, arcs in states:
        parts.append(struct.pack("<fq", final_cost, len(arcs)))
        parts += (struct.pack("<iifi", *arc) for arc in arcs)
    return b"".join(parts)


class Trigram:
    """A random backoff model. Many of its n-grams cost more than backing off would."""

    def __init__(self, random):
        self.ngrams = {}
        for order in (1, 2, 3):
            for ngram in itertools.product(["<s>", "</s>", *KNOWN], repeat=order):
                possible = "<s>" not in ngram[1:] and "</s>" not in ngram[:-1]
                if order == 1 or (possible and ngram[:-1] in self.ngrams and random.random() < 0.5):
                    has_backoff = order < 3 and ngram[-1] != "</s>"
                    backoff = round(-random.random(), 3) if has_backoff else 0
                    self.ngrams[ngram] = round(random.uniform(-2, -0.1), 3), backoff

    def log10(self, ngram):
        if ngram in self.ngrams:
            return self.ngrams[ngram][0]
        return self.ngrams.get(ngram[:-1], (0, 0))[1] + self.log10(ngram[1:])

    def cost(self, ids):
        words = ("<s>", *(WORDS[i] for i in ids), "</s>")
        ngrams = (words[max(0, i - 2) : i + 1] for i in range(1, len(words)))
        return -math.log(10) * sum(map(self.log10, ngrams))

    def arpa(self):
        orders = [[ngram for ngram in self.ngrams if len(ngram) == n] for n in (1, 2, 3)]
        lines = ["\\data\\", *(f"ngram {len(order[0])}={len(order)}" for order in orders)]
        for order in orders:
            lines += ["", f"\\{len(order[0])}-grams:"]
            for ngram in reversed(order):
                prob, backoff = self.ngrams[ngram]
                lines.append(f"{prob}\t{' '.join(ngram)}" + (f"\t{backoff}" if backoff else ""))
        return "\n".join([*lines, "", "\\end\\", ""])

    def fst(self):
        histories = [(), *(ngram for ngram in self.ngrams if len(ngram) < 3)]

        def state(words):
            return histories.index(words) if words in histories else state(words[1:])

        states = []
        for history in histories:
            cost = {
                n[-1]: -math.log(10) * p for n, (p, _) in self.ngrams.items() if n[:-1] == history
            }
            arcs = [(ID[w], ID[w], cost[w], state((*history, w))) for w in KNOWN if w in cost]
            if history:
                backoff = -math.log(10) * self.ngrams[history][1]
                arcs.append((len(WORDS), 0, backoff, state(history[1:])))
            states.append((cost.get("</s>", math.inf), arcs))
        return grammar_fst(state(("<s>",)), states)


def random_lattice(random, key, size=7):
    """In text form, with epsilons, repeated words, shuffled states and some that lead nowhere."""
    names = random.sample(range(3 * size), size + 2)
    frame = itertools.count(1)

    def weight():
        frames = "_".join(str(next(frame)) for _ in range(random.randrange(3)))
        return f"{random.uniform(0, 4):.3f},{random.uniform(0, 20):.3f},{frames}"

    def arc(source, target):
        word = ID[random.choice(["<eps>", *KNOWN])]
        return f"{names[source]} {names[target]} {word} {weight()}"

    lines = [arc(i, i + 1) for i in range(size - 1)]
    lines += [arc(*sorted(random.sample(range(size), 2))) for _ in range(size + 2)]
    lines += [arc(1, size), arc(size + 1, 2)]
    lines += [
        f"{names[i]} {weight()}" for i in range(size) if i == size - 1 or random.random() < 0.3
    ]
    return "\n".join([f"{key} ", lines[0], *random.sample(lines[1:], len(lines) - 1), "", ""])


def all_paths(archive):
    """By key, the sorted (words, frames, acoustic, graph) of a text archive's compact lattices."""
    result = {}
    for entry in filter(str.strip, archive.split("\n\n")):
        (key,), *lines = (line.split() for line in entry.strip().splitlines())
        leaving = defaultdict(list)
        for fields in lines:
            graph, acoustic, frames = (fields.pop() if "," in fields[-1] else "0,0,").split(",")
            target, word = fields[1:] or (None, "0")
            words = (int(word),) if word != "0" else ()
            frames = tuple(frames.split("_")) if frames else ()
            leaving[fields[0]].append((target, (words, frames, float(acoustic), float(graph))))
        result[key], stack = [], [(lines[0][0], ((), (), 0, 0))] if lines else []
        while stack:
            state, path = stack.pop()
            if state is None:
                result[key].append(path)
            stack += [
                (to, tuple(a + b for a, b in zip(path, arc, strict=True)))
                for to, arc in leaving[state]
            ]
        result[key].sort(key=lambda path: (*path[:2], round(path[2], 2)))
    return result


def assert_same_paths(got, wanted, tolerance=2e-3):
    assert list(got) == list(wanted)
    for key, paths in wanted.items():
        assert [path[:2] for path in got[key]] == [path[:2] for path in paths], key
        costs = [[path[2:] for path in side] for side in (got[key], paths)]
        np.testing.assert_allclose(*costs, rtol=2e-5, atol=tolerance, err_msg=key)
