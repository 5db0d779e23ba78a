"""libbuna.so through ctypes, against the programs."""

import ctypes
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_double, c_float, c_int32, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
import toy_lists
import toy_text
from conftest import BUILD, ROOT, Shell, unsanitized
from tiny_transformers import Transformer

pytestmark = unsanitized

# States must hold several steps of this one.
XCONFIG = """input dim=24 name=input
relu-renorm-layer name=a dim=24 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=b cell-dim=24 recurrent-projection-dim=12 non-recurrent-projection-dim=12
relu-renorm-layer name=c dim=24 input=Append(0, IfDefined(-3))
output-layer name=output include-log-softmax=false dim=24
"""
LINES = [*toy_text.sentences(100, 2), "", "the zebra", "<s>\tthe  cat </s> the king </s>\r"]


class Arc(ctypes.Structure):
    _fields_ = (
        ("source", c_int32),
        ("target", c_int32),
        ("word", c_char_p),
        ("graph", c_float),
        ("acoustic", c_float),
    )


class Hypothesis(ctypes.Structure):
    _fields_ = (("text", c_char_p), ("score", c_double))


class List(ctypes.Structure):
    _fields_ = (("hypotheses", POINTER(Hypothesis)), ("count", c_size_t))


def array(kind, items):
    return (kind * len(items))(*items)


def texts(items):
    return array(c_char_p, [item.encode() if isinstance(item, str) else item for item in items])


class Library:
    """Calls buna_NAME. An error status becomes an exception."""

    def __init__(self):
        self.raw = ctypes.CDLL(str(BUILD / "lib/libbuna.so"))
        self.raw.buna_last_error.restype = c_char_p
        self.raw.buna_state_hash.restype = ctypes.c_uint64
        self.raw.buna_lattice_arcs.restype = POINTER(Arc)
        self.raw.buna_lattice_origins.restype = POINTER(c_int32)
        self.raw.buna_lattice_best_path.restype = POINTER(c_int32)

    def __call__(self, name, *arguments):
        if status := getattr(self.raw, f"buna_{name}")(*arguments):
            raise ValueError(f"{status}: {self.raw.buna_last_error().decode()}")

    def make(self, name, *arguments):
        result = c_void_p()
        self(name, *arguments, byref(result))
        return result

    def open(self, path, *options, kind="model"):
        return self.make(f"{kind}_open", bytes(path), texts([*options, None]))

    def sentences(self, model, lines):
        scores = (c_double * len(lines))()
        self("score_sentences", model, texts(lines), c_size_t(len(lines)), scores)
        return list(scores)

    def step(self, model, states, words, score=True):
        """Frees the states that it is given."""
        count = len(states)
        scores, following = (c_float * count)(), (c_void_p * count)()
        given = array(c_void_p, states), texts(words), c_size_t(count)
        self("score_words", model, *given, scores if score else None, following)
        for state in states:
            self.raw.buna_state_free(state)
        return list(scores), [c_void_p(state) for state in following]

    def walk(self, model, words, start=None):
        states = [self.make("state_copy", start) if start else self.make("state_start", model, 0)]
        total = 0
        for word in [*words, "</s>"]:
            (score,), states = self.step(model, states, [word])
            total += score
        self.raw.buna_state_free(states[0])
        return total

    def rescore(self, rescorer, arcs):
        given = array(
            Arc, [Arc(s, t, word and word.encode(), *costs) for s, t, word, *costs in arcs]
        )
        return self.make("rescore", rescorer, given, c_size_t(len(arcs)))


@pytest.fixture(scope="module")
def c():
    return Library()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("c"), BUILD / "bin")
    for name, text in {
        "train": toy_text.text(1500, 1),
        "lines": "\n".join(LINES),
        "xconfig": XCONFIG,
    }.items():
        (shell.folder / name).write_text(text, encoding="utf-8")
    fit = "rnnlm-fit --num-threads=1 --xconfig=xconfig --dropout=0 --minibatch-size=128"
    shell(f"{fit} --epochs=8 train exp/model; {fit} --epochs=1 --reverse train backward")
    return shell


@pytest.fixture(scope="module")
def model(c, home):
    return c.open(home.folder / "exp/model")


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("exp/model", "--num-threads=2"),
        ("exp/model", "--normalize-probs=false"),
        ("backward", "--num-threads=1"),
    ],
)
def test_sentences_and_states_get_the_programs_scores(c, home, name, option, capfd):
    expected = [float(x) for x in home(f"rnnlm-score {option} {name} lines").stdout.split()]
    model = c.open(home.folder / name, option)
    assert c.sentences(model, LINES) == pytest.approx(expected, abs=2e-4)
    order = -1 if name == "backward" else 1
    walked = [c.walk(model, line.split()[::order]) for line in LINES[:-1]]
    assert walked == pytest.approx(expected[:-1], abs=2e-4)
    c.raw.buna_model_free(model)
    assert capfd.readouterr().err == ""


def test_a_long_history_that_is_scored_only_at_its_end(c, model):
    words = " ".join(LINES[:100]).split()
    states = [c.make("state_start", model, 0)]
    for word in words:
        states = c.step(model, states, [word], score=False)[1]
    longer, shorter = c.walk(model, [*words, "cat"]), c.walk(model, words)
    after = c.walk(model, ["cat"], states[0]) - c.walk(model, [], states[0])
    assert after == pytest.approx(longer - shorter, abs=1e-4)


@pytest.mark.parametrize("score", [True, False])
def test_memory_follows_the_states_that_are_kept(c, model, score):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    states = [c.make("state_start", model, 0) for _ in range(100)]
    sizes = []
    for _ in range(2):
        for _ in range(600):
            states = c.step(model, states, ["the"] * len(states), score)[1]
        sizes.append(resident())
    assert sizes[1] - sizes[0] < 6e6  # 60,000 states would take 10 MB before they are computed


def test_threads_share_a_model_and_its_states(c, model):
    shared = c.step(model, [c.make("state_start", model, 0)], ["the"], score=False)[1][0]

    def work(line):
        return c.walk(model, line.split()[1:], shared), c.sentences(model, [line] * 80)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, LINES[:40]))
    assert together == [work(line) for line in LINES[:40]]


def test_all_scores_sum_to_one_and_agree_with_single_ones(c, model):
    size, end, length, text = ctypes.c_int64(), c_int32(), c_size_t(), c_void_p()
    c("model_property", model, 0, byref(size))
    c("model_spell", model, b"</s>", byref(end), c_size_t(1), byref(length))
    c("model_token", model, end, byref(text), byref(length))
    assert ctypes.string_at(text, length.value) == b"</s>"

    states = [c.make("state_start", model, context) for context in (0, 1)]
    assert len({c.raw.buna_state_hash(state) for state in states}) == 2
    rows, single = (c_float * (2 * size.value))(), (c_float * 2)()
    c("score_all", model, array(c_void_p, states), c_size_t(2), rows)
    c("score_ids", model, array(c_void_p, states), array(c_int32, [end] * 2), 2, single, None)
    rows = np.array(rows).reshape(2, -1)
    assert np.exp(rows).sum(axis=1) == pytest.approx([1, 1], abs=1e-5)
    assert rows[:, end.value] == pytest.approx(list(single), abs=1e-4)
    assert rows[0, 0] == -math.inf


def test_errors_are_returned_and_leave_the_model_usable(c, home, model, capfd):
    path = home.folder / "exp/model"
    state = array(c_void_p, [c.make("state_start", model, 0)])
    for message, call in {
        "nowhere does not exist": lambda: c.open(home.folder / "nowhere"),
        "unknown option --beam": lambda: c.open(path, "--beam=3"),
        "--name=value": lambda: c.open(path, "beam"),
        "num-threads": lambda: c.open(path, "--num-threads=-1"),
        "`model` is NULL": lambda: c.sentences(None, ["a"]),
        "`sentences[1]` is NULL": lambda: c.sentences(model, ["a", None]),
        "index 1: the text is not UTF-8": lambda: c.sentences(model, ["a", b"voil\xe0"]),
        "<s> may only start": lambda: c.sentences(model, ["a <s>"]),
        "no context 2": lambda: c.make("state_start", model, 2),
        "id 999 is outside": lambda: c(
            "score_ids", model, state, byref(c_int32(999)), 1, None, None
        ),
        "another model": lambda: c.walk(c.open(path), [], c_void_p(state[0])),
        "unknown option --output": lambda: c.open(path, "--output=text", kind="rescorer"),
        "only for the program": lambda: c.open(path, "--num-threads=2", kind="rescorer"),
    }.items():
        with pytest.raises(ValueError, match=f"^1: .*{re.escape(message)}"):
            call()
    assert capfd.readouterr().err == ""
    assert c.sentences(model, ["the cat"])[0] < 0


def test_each_path_of_a_rescored_lattice_has_its_sentences_cost(c, home, model):
    options = "--weight=1", "--beam=1000", "--normalize-probs=true", "--max-ngram-order=0"
    rescorer = c.open(home.folder / "exp/model", *options, kind="rescorer")
    given = [
        (7, 2_000_000_000, "zebra", 3, 4),
        (0, 5, "<s>", 0, 1),
        (5, 7, "the", 1, 2),
        (7, 2_000_000_000, "cat", 9, 5),
        (7, 8, "dead-end", 0, 0),
        (2_000_000_000, 3, None, 1, 6),
        (3, -1, None, 2, 7),
    ]
    lattice, count = c.rescore(rescorer, given), c_size_t()
    arcs = c.raw.buna_lattice_arcs(lattice, byref(count))[: count.value]
    for arc, origin in zip(arcs, c.raw.buna_lattice_origins(lattice), strict=False):
        assert (arc.word and arc.word.decode(), arc.acoustic) == given[origin][2::2]

    def paths(state):
        if state == -1:
            return [(b"", 0)]
        return [
            ((arc.word or b"") + b" " + words, arc.graph + cost)
            for arc in arcs
            if arc.source == state
            for words, cost in paths(arc.target)
        ]

    lines, costs = zip(*paths(0), strict=True)
    assert len(lines) == 2
    assert [-cost for cost in costs] == pytest.approx(c.sentences(model, lines), abs=1e-3)
    c.raw.buna_lattice_free(lattice)

    for message, bad in {
        "no complete path": [],
        "not finite": [(0, -1, None, math.nan, 0)],
        "is final": [(0, -1, "the", 0, 0)],
        "state -2": [(-2, 0, None, 0, 0)],
    }.items():
        with pytest.raises(ValueError, match=message):
            c.rescore(rescorer, bad)


@pytest.mark.parametrize("options", [[], ["--weight=0.1", "--backward-model={}/backward"]])
def test_lists_get_the_programs_choices(c, home, model, options):
    options = [option.format(home.folder) for option in options]
    lists = toy_lists.recognise(50, 1)[1]
    (home.folder / "lists").write_text(toy_lists.tsv(lists), encoding="utf-8")
    command = f"rnnlm-rescore --input=tsv --output=jsonl {' '.join(options)} exp/model lists -"
    wanted = [json.loads(line)["hypotheses"][0] for line in home(command).stdout.splitlines()]
    held = [array(Hypothesis, [(t.encode(), s) for t, s in pairs]) for pairs in lists.values()]
    given = array(List, [(one, len(one)) for one in held])
    choices, totals = (c_size_t * 50)(), (c_double * sum(map(len, held)))()
    c("rescore_lists", model, given, c_size_t(50), texts([*options, None]), choices, totals, None)
    first = 0
    for pairs, choice, best in zip(lists.values(), choices, wanted, strict=True):
        assert pairs[choice][0] == best["text"]
        assert totals[first + choice] == pytest.approx(best["total"])
        first += len(pairs)
    assert any(choices)
    with pytest.raises(ValueError, match="beam"):
        c(
            "rescore_lists",
            model,
            given,
            c_size_t(50),
            texts(["--beam=1", None]),
            choices,
            None,
            None,
        )


def test_the_manuals_examples(home):
    for name, target in {"egs": ROOT / "egs", "src": ROOT / "src", "build": BUILD}.items():
        (home.folder / name).symlink_to(target)
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL))
    score, word, _ = home(blocks["sh"]).stdout.split()
    assert score == home("echo the king | rnnlm-score exp/model").stdout.strip()
    assert word in {place.split()[0] for place in toy_text.PLACES}

    (home.folder / "lattice.c").write_text(blocks["c"])
    strictly = "-std=c99 -Wall -Wextra -pedantic -Werror lattice.c"
    best = home(blocks["sh"].replace("egs/c/score.c", strictly)).stdout
    assert best.split() == ["the", "kings", "on", "a", "hill", "rule"]


def test_the_library_exports_just_what_the_header_declares(home):
    listing = home(f"nm -gD --defined-only --without-symbol-versions '{BUILD}/lib/libbuna.so'")
    header = (ROOT / "src/capi/buna.h").read_text()
    declared = set(re.findall(r"^\w.* (buna_\w+)\(", header, re.MULTILINE))
    assert set(listing.stdout.split()[2::3]) == {"BUNA_1", *declared}


def test_a_pretrained_model_scores_sentences_and_states_alike(c, tmp_path):
    reference = Transformer("llama").save(tmp_path / "model")
    (tmp_path / "prompt").write_text("Of cats.\n")
    lines = ["The king's cats, asleep.", "", " ".join(toy_text.sentences(12, 1))]
    for before, options in (("", []), ("Of cats.\n", [f"--prompt={tmp_path}/prompt"])):
        model = c.open(tmp_path / "model", *options)
        wanted = pytest.approx([reference.score(line, before) for line in lines], abs=5e-3)
        assert c.sentences(model, [f"{line}\r\n" for line in lines]) == wanted
        assert [c.walk(model, line.split()) for line in lines] == wanted
        within = c.make("state_start", model, 1)
        wanted = pytest.approx(reference.score(" the cat", before), abs=1e-3)
        assert c.walk(model, ["the", "cat"], within) == wanted
        c.raw.buna_model_free(model)
