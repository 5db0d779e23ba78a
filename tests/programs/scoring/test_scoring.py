"""rnnlm-score, rnnlm-sentence-probs and rnnlm-export, on untrained models."""

import json
import math
import random
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import unsanitized
from kaldi_files import read_matrix, write_matrix

XCONFIG = """\
input dim={dim} name=input
relu-renorm-layer name=tdnn dim=12 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=lstm cell-dim=10 recurrent-projection-dim=3
output-layer name=output dim={dim} input=Append(0, IfDefined(-2)) include-log-softmax=false \
param-stddev={deviation}
"""
SPECIAL = ["<eps>", "<s>", "</s>", "<brk>", "<unk>"]
WORDS = ["in", "the", "beginning", "\u00e0", "no\u00a0break", "was", "word"]
KEYED = "rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2"
PARTS = "m/final.raw m/word_embedding.final.mat"
# Made by make_model() and rnnlm-export --quantize=int8, when the format had version 1.
VERSION_1 = Path(__file__).parents[1] / "data/packed_version_1.safetensors"


def make_model(buna, name="m", words=WORDS, dim=8, deviation=1):
    folder = buna.folder / name
    (folder / "config").mkdir(parents=True)
    (folder / "config/xconfig").write_text(XCONFIG.format(dim=dim, deviation=deviation))
    lines = [f"{word} {number}\n" for number, word in enumerate(SPECIAL + words)]
    (folder / "config/words.txt").write_text("".join(lines), encoding="utf-8")
    buna(
        f"cd {name}; rnnlm-init --num-words={len(lines)} config/xconfig final.raw"
        " word_embedding.final.mat"
    )
    return folder


def add_features(folder, count):
    """Replaces the word embedding by one of `count` features, two for each word."""
    words, dim = read_matrix(folder / "word_embedding.final.mat").shape
    (folder / "word_embedding.final.mat").unlink()
    table = np.random.default_rng(1).normal(size=(count, dim)) / 3
    write_matrix(folder / "feat_embedding.final.mat", table)
    lines = [f"{word}\t0 1 {1 + word % (count - 1)} 0.5\n" for word in range(words)]
    (folder / "word_feats.txt").write_text("".join(lines))


def random_lines(count, longest=12):
    rng = random.Random(1)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, longest))) for _ in range(count)]


def score(buna, text, model="m", flags=""):
    (buna.folder / "text").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [float(line) for line in buna(f"rnnlm-score {flags} {model} text").stdout.splitlines()]


def keyed_scores(buna, lines, flags=""):
    (buna.folder / "ids").write_text("".join(f"key {line}\n" for line in lines))
    output = buna(f"{KEYED} {flags} {PARTS} ids").stdout
    return [[float(field) for field in line.split()[1:]] for line in output.splitlines()]


class PackedFile:
    """A packed model taken apart, to be damaged."""

    def __init__(self, path):
        data = path.read_bytes()
        end = 8 + struct.unpack_from("<Q", data)[0]
        self.header, self.data = json.loads(data[8:end]), bytearray(data[end:])
        self.metadata = self.header["__metadata__"]
        self.model = json.loads(self.metadata["model"])
        if "checksum" in self.header:
            del self.metadata["checksum"], self.header["checksum"], self.data[-4:]

    def fill(self, tensor, byte):
        begin, end = self.header[tensor]["data_offsets"]
        self.data[begin:end] = byte * (end - begin)

    def add(self, tensor, values):
        """In front, where floats are aligned."""
        data = values.astype(np.float32).tobytes()
        for entry in self.header.values():
            if "data_offsets" in entry:
                entry["data_offsets"] = [offset + len(data) for offset in entry["data_offsets"]]
        self.header[tensor] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [0, len(data)],
        }
        self.data[:0] = data

    def write(self, path):
        self.metadata["model"] = json.dumps(self.model)
        header = json.dumps(self.header).encode()
        header += b" " * (-len(header) % 8)
        path.write_bytes(struct.pack("<Q", len(header)) + header + self.data)


def numbers_in(node):
    """(container, key) for each whole number in a JSON value."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, (dict, list)):
            yield from numbers_in(value)
        elif type(value) is int:
            yield node, key


@pytest.fixture
def model(buna):
    return make_model(buna)


@pytest.fixture
def packed(buna, model):
    buna("rnnlm-export --format=packed m packed; echo 'in the word' >text")
    return model.parent / "packed"


def test_the_two_programs_agree(buna, model):
    for exact in ("true", "false"):
        flag = f"--normalize-probs={exact}"
        terms = keyed_scores(buna, ["5 6 7", "6 6 7", ""], flag)
        assert [len(row) for row in terms] == [4, 4, 1]
        totals = score(buna, "in the beginning\nthe the beginning\n\n", flags=flag)
        assert totals == pytest.approx([sum(row) for row in terms], abs=1e-3)


def test_scores_are_exact_by_default_and_perplexity_always(buna, model):
    exact, raw = (score(buna, "in\n", flags=f"--normalize-probs={x}") for x in ("true", "false"))
    assert score(buna, "in\n") == exact != raw
    assert "exact" in buna.refuses("rnnlm-score --summary --normalize-probs=false m text")


def test_summary(buna, model):
    totals = score(buna, "in the\n\nnew word\n")
    summary = json.loads(buna("rnnlm-score --summary m text").stdout)
    assert (summary["sentences"], summary["tokens"], summary["unknown"]) == (2, 6, 1)
    assert summary["log_prob"] == pytest.approx(totals[0] + totals[2], abs=1e-3)
    assert summary["perplexity"] == pytest.approx(math.exp(-summary["log_prob"] / 6))
    assert "no sentences" in buna.refuses("rnnlm-score --summary m /dev/null")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffin the\r\n\r\n\u00e0 no\u00a0break\r\n",
        "  in\t\tthe  \n \t\n\u00e0 no\u00a0break",
        "<s> in the </s>\n<s> </s>\n<s> \u00e0 no\u00a0break </s>\n",
    ],
)
def test_text_as_people_save_it_is_scored_line_for_line(buna, model, text):
    clean = score(buna, "in the\n\n\u00e0 no\u00a0break\n")
    assert len(clean) == 3
    assert score(buna, text) == clean
    assert json.loads(buna("rnnlm-score --summary m text").stdout)["unknown"] == 0


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("rnnlm-score m", "in the word"),
        (
            "rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2 m/final.raw"
            " m/word_embedding.final.mat -",
            "key 5 6",
        ),
    ],
)
def test_a_pipe_gets_each_answer_before_the_next_line(buna, model, command, line):
    wanted, pipe = buna(f"echo {line} | {command}").stdout, subprocess.PIPE
    words = ["timeout", "60", *command.split()]
    with subprocess.Popen(
        words, cwd=buna.folder, env=buna.env, stdin=pipe, stdout=pipe, text=True
    ) as process:
        for _ in range(3):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == wanted
        process.communicate()


def test_an_end_inside_a_line_starts_afresh(buna, model):
    both, first, second = score(buna, "in the </s> word\nin the\nword\n")
    assert both == pytest.approx(first + second, abs=1e-3)


@pytest.mark.parametrize(("line", "cause"), [(b"in <s> the", "<s>"), (b"caf\xe9", "UTF-8")])
def test_bad_text_is_refused_with_its_line(buna, model, line, cause):
    (buna.folder / "text").write_bytes(b"in\n" + line + b"\n")
    message = buna.refuses("rnnlm-score m text")
    assert "text:2" in message
    assert cause in message


def test_info_verifies_a_packed_model(buna, packed):
    assert "format: buna-packed" in buna("rnnlm-info --parts packed").stdout
    assert buna("rnnlm-info --parts m").stdout == buna("rnnlm-info m/final.raw").stdout
    data = bytearray((buna.folder / "packed").read_bytes())
    data[-20] ^= 1
    (buna.folder / "damaged").write_bytes(data)
    assert "checksum" in buna.refuses("rnnlm-info damaged")


def test_what_is_given_for_a_packed_model_is_named(buna, packed):
    for command, message in {
        "rnnlm-export m packed.gz": "cannot be compressed",
        "gzip <packed >small; rnnlm-score small /dev/null": "small is compressed",
        "rnnlm-score m/final.raw /dev/null": "of Kaldi",
        "rnnlm-score m/config/words.txt /dev/null": "words.txt is text",
    }.items():
        assert message in buna.refuses(command)


@pytest.mark.parametrize("words", [["οδος", "σοφος"], ["STRASSE", "GROSS"]])
def test_case_follows_the_rules_of_the_script(buna, words):
    make_model(buna, words=words)
    other = {"οδος": "ΟΔΟΣ ΣΟΦΟΣ", "STRASSE": "straße groß"}[words[0]]
    assert score(buna, other) == score(buna, " ".join(words))


def test_upper_case_text_is_read_in_the_models_case(buna, packed):
    text = "in the beginning\nwas \u00e0 word"
    for path in ("m", "packed"):
        assert score(buna, text.upper(), path) == score(buna, text, path)


def test_order_repeats_and_threads_keep_scores(buna, model):
    lines = random_lines(1500)
    scores = dict(zip(lines, score(buna, "\n".join(lines), flags="--num-threads=1"), strict=True))
    shuffled = random.Random(2).choices(lines, k=2500)
    again = score(buna, "\n".join(shuffled), flags="--num-threads=5")
    assert again == [scores[line] for line in shuffled]


@unsanitized
def test_a_line_of_a_million_words_takes_little_memory(buna):
    make_model(buna, dim=128)
    (buna.folder / "ids").write_text("long " + "5 6 7 10 " * 250_000 + "\nshort 5 6\n")
    # Holding every state would take 600 MB.
    limited = f"ulimit -d 300000; OPENBLAS_NUM_THREADS=1 {KEYED} --num-threads=1 {PARTS} ids"
    long, short = (line.split() for line in buna(limited).stdout.splitlines())
    assert len(long) == 1_000_002
    assert long[1:3] == short[1:3]
    # The state settles into the text's period, and nothing that follows may disturb it.
    periods = np.array(long[1001:-1], dtype=float).reshape(-1, 4)
    assert np.ptp(periods, axis=0).max() < 1e-3


@pytest.mark.parametrize("word", ["12", "-1", "0", "99999999999", "1.5"])
def test_bad_ids_are_refused_with_their_line(buna, model, word):
    (buna.folder / "ids").write_text(f"a 5\n\nb 6 {word}\n")
    message = buna.refuses(f"{KEYED} {PARTS} ids")
    assert "ids:3" in message
    assert word in message


@pytest.mark.parametrize(
    ("other", "part", "named"),
    [
        ({"dim": 9}, "word_embedding.final.mat", "final.raw"),
        ({"words": WORDS[1:]}, "word_embedding.final.mat", "words.txt"),
        ({"words": WORDS[1:]}, "config/words.txt", "word_embedding.final.mat"),
    ],
)
def test_parts_of_another_model_are_refused(buna, model, other, part, named):
    make_model(buna, "other", **other)
    message = buna.refuses(f"cp other/{part} m/{part}; rnnlm-score m /dev/null")
    assert part in message
    assert named in message


def test_wrong_symbols_are_refused(buna, model):
    assert "eos-symbol" in buna.refuses(f"{KEYED} --eos-symbol=12 {PARTS} /dev/null")
    (model / "special_symbol_opts.txt").write_text("--bos-symbol=2 --eos-symbol=1\n")
    assert "words.txt" in buna.refuses("rnnlm-score m /dev/null")


def test_very_large_logits_sum_to_one(buna):
    make_model(buna, deviation=1e5)
    lines = [f"5 {word}" for word in range(1, 12)]
    assert max(abs(row[1]) for row in keyed_scores(buna, lines)) > 1e4
    rows = keyed_scores(buna, lines, "--normalize-probs=true")
    assert np.isfinite(rows).all()
    assert sum(math.exp(row[1]) for row in rows) == pytest.approx(1, abs=0.02)


def test_two_million_words_sum_to_one(buna, model):
    # Words with equal embeddings have equal scores, so ten of them give the whole sum.
    kinds = read_matrix(model / "word_embedding.final.mat")[:10]
    write_matrix(model / "word_embedding.final.mat", np.tile(kinds, (200_001, 1))[:2_000_001])
    rows = keyed_scores(buna, range(1_999_991, 2_000_001), "--normalize-probs=true")
    assert 200_000 * sum(math.exp(row[0]) for row in rows) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("features", "kept"), [(0, False), (3, True), (30, False)])
def test_a_packed_model_keeps_the_scores(buna, features, kept):
    model = make_model(buna, dim=40)
    if features:
        add_features(model, features)
    buna("rnnlm-export m packed; rnnlm-export --quantize=int8 m int8")
    assert PackedFile(buna.folder / "packed").model["embedding"]["has_features"] == kept
    text = "\n".join([*random_lines(200), "an unknown word"])
    for flags in ("", "--normalize-probs=false"):
        want = score(buna, text, flags=flags)
        assert score(buna, text, "packed", flags) == want
        assert score(buna, text, "int8", flags) == pytest.approx(want, rel=0.02, abs=0.5)
    assert sum(score(buna, text, "int8")) == pytest.approx(sum(score(buna, text)), rel=2e-3)
    buna("rnnlm-export --quantize=int8 packed again; cmp again int8")


def test_a_reversed_model_reads_lines_backwards(buna, packed):
    file = PackedFile(packed)
    file.model["reversed"] = True
    file.write(packed)
    assert score(buna, "in the word\n", "packed") == score(buna, "word the in\n")


def test_version_1_is_still_read(buna):
    scores = score(buna, "in the beginning\n\u00e0 new word\n", VERSION_1)
    assert scores == pytest.approx([-14.1728, -22.0433], abs=0.02)


def test_a_newer_version_is_refused_by_name(buna, packed):
    file = PackedFile(packed)
    file.metadata["version"] = "9"
    file.write(packed)
    assert "version 9" in buna.refuses("rnnlm-score packed text")


def test_other_and_cut_short_files_are_refused(buna, packed):
    size = packed.stat().st_size
    for length in (0, 7, 100, size // 2, size - 1):
        assert "short" in buna.refuses(f"head -c {length} packed >short; rnnlm-score short text")
    assert "final.raw" in buna.refuses("rnnlm-score m/final.raw text")


@pytest.mark.parametrize("stored", [None, "run_version_2/packed.safetensors"])
def test_a_description_that_lies_is_refused(buna, packed, stored):
    file = PackedFile(VERSION_1.parent / stored if stored else packed)
    places = list(numbers_in(file.model))
    assert len(places) > 30
    for index, (node, key) in enumerate(places):
        true_value = node[key]
        node[key] = (2**31 - 1, -7, 2**32 + true_value)[index % 3]
        file.write(buna.folder / "lying")
        assert "lying is damaged" in buna.refuses("rnnlm-score lying text"), (key, node[key])
        node[key] = true_value


@pytest.mark.parametrize(
    ("tensor", "byte", "cause"),
    [
        ("vocabulary.offsets", b"\x7f", "damaged"),
        ("vocabulary.order", b"\xff", "damaged"),
        ("embedding.feature_offsets", b"\x7f", "damaged"),
        ("embedding.features", b"\x7f", "damaged"),
        ("embedding.values", b"\xff", "not finite"),
    ],
)
def test_damaged_tensors_are_refused(buna, tensor, byte, cause):
    add_features(make_model(buna, dim=40), 3)
    buna("rnnlm-export m packed; echo 'in the word' >text")
    file = PackedFile(buna.folder / "packed")
    file.fill(tensor, byte)
    file.write(buna.folder / "packed")
    assert cause in buna.refuses("rnnlm-score packed text")


@pytest.mark.parametrize("flag", ["--format=arpa", "--quantize=int4"])
def test_export_refuses_what_it_cannot_write(buna, model, flag):
    assert flag.split("=")[1] in buna.refuses(f"rnnlm-export {flag} m out")
    assert not (buna.folder / "out").exists()
