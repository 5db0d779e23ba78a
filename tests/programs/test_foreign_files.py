"""ARPA, G.fst and SLF files as other tools write them, and files given in the place of others."""

import gzip
import math
import struct

import pytest
from lattice_files import ID, WORDS, all_paths, grammar_fst, make_model, word_costs

LN10 = math.log(10)
FILES = "model/word_embedding.final.mat model/final.raw"
PRUNED = "lattice-lmrescore-kaldi-rnnlm-pruned --bos-symbol=1 --eos-symbol=2"
UNIGRAMS = ["-99\t<s>\t-0.3", "-1\t</s>", "-0.6\ta\t-0.2", "-0.8\tb\t-0.1"]


@pytest.fixture(autouse=True)
def _model(buna):
    make_model(buna, "model", seed=1)


def arpa(*orders):
    counts = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(orders, 1))
    sections = "".join(
        "\n".join([f"\n\\{n}-grams:", *lines, ""]) for n, lines in enumerate(orders, 1)
    )
    return f"\\data\\\n{counts}{sections}\n\\end\\\n"


def save(buna, name, content):
    (buna.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def chain(sentence, key="u"):
    ids = [ID[word] for word in sentence.split()]
    return "\n".join(
        [f"{key} ", *(f"{n} {n + 1} {i}" for n, i in enumerate(ids)), f"{len(ids)}\n\n"]
    )


def old_cost(buna, lm, sentence, command="rnnlm-rescore --weight=1 --old-lm=lm model"):
    """What rescoring subtracts from the sentence."""
    save(buna, "lm", lm)
    save(buna, "in", chain(sentence))
    ((ids, _, _, graph),) = all_paths(buna(f"{command} ark:in ark,t:-").stdout)["u"]
    return pytest.approx(sum(word_costs(buna, [ids])[ids]) - graph, abs=1e-3)


SCORE = "rnnlm-score --arpa=lm --arpa-weight=1 model"
BIGRAM = arpa(UNIGRAMS, ["-0.2\t<s> a", "-0.5\ta b"])


@pytest.mark.parametrize(
    ("lm", "log10"),
    [
        (BIGRAM, -1.8),
        (BIGRAM.replace("2=2", "2=3"), -1.8),
        (BIGRAM.replace("1=4", "1=3"), -1.8),
        (BIGRAM.replace("2=2", "2=2\nngram 3=0"), -1.8),
        (
            arpa(["-3\t\fa\t-3", *UNIGRAMS, "-3\t\v"], ["-0.2\t<s> a", "-3\t\fa b", "-0.5\ta b"]),
            -1.8,
        ),
        (arpa([*UNIGRAMS, UNIGRAMS[2], "-5\t</S>"], ["-0.2\t<s> a", "-0.5\ta b"]), -1.8),
        # Histories that are not listed: `a b`; `<s> a` and `<s> a b`; `<s>`.
        (arpa(UNIGRAMS, ["-0.2\t<s> a"], ["-0.1\ta b </s>"]), -0.2 - 1.0 - 0.1),
        (arpa(UNIGRAMS, ["-0.5\ta b"], [], ["-0.1\t<s> a b </s>"]), -0.9 - 0.5 - 0.1),
        (arpa(UNIGRAMS[1:], ["-0.2\t<s> a", "-0.5\ta b"]), -1.8),
    ],
)
def test_arpa_files_score_as_the_format_defines(buna, lm, log10):
    command = "rnnlm-rescore --weight=1 --old-lm=lm --words=model/config/words.txt model"
    assert old_cost(buna, lm, "a b", command) == -LN10 * log10
    assert float(buna(f"echo a b | {SCORE}").stdout) == pytest.approx(LN10 * log10, abs=1e-3)


def test_a_positive_log_probability_serves_only_to_be_subtracted(buna):
    assert old_cost(buna, BIGRAM.replace("-0.5", "0.9"), "a b") == LN10 * 0.4
    assert "lm:13: the log-probability 0.9 is positive" in buna.refuses(f"echo a b | {SCORE}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("iARPA\n\n" + BIGRAM, "iARPA"),
        ("qARPA 2 256 256\n\n" + BIGRAM, "qARPA"),
        (BIGRAM + BIGRAM, "a second model"),
        (arpa(UNIGRAMS, ["-1\ta b"], ["-1\ta b a", "-2\ta b a"]), "'a b a' twice"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0\0", "ARPA file, but a binary"),
        (b"Trie Language Model\3\0\0\0", "PocketSphinx"),
        (b"blmt 3 10 12 13\n\1\0", "IRSTLM"),
        (b"\7\0\xfe\n", "ARPA file, but binary data"),
        (grammar_fst(0, [(0, [])]), "ARPA file, but an OpenFst file"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_not_arpa_is_named(buna, content, message):
    save(buna, "lm", content)
    error = buna.refuses(f"echo a | {SCORE}")
    assert message in error
    assert "iconv" not in error


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnnlm-score model model/final.raw", "a network of Kaldi, where text is wanted"),
        ("rnnlm-copy lm out", "the file is an ARPA model"),
        ("rnnlm-copy model/word_embedding.final.mat out", "a matrix of Kaldi"),
        ("rnnlm-rescore --old-lm=lm model ark:lm ark:out", "lm is an ARPA model, not an archive"),
        ("rnnlm-rescore --old-lm=model/final.raw model ark:lm ark:out", "a network of Kaldi"),
        (f"{PRUNED} lm {FILES} ark:lm ark:out", "but an ARPA model"),
    ],
)
def test_a_file_of_another_kind_is_named(buna, command, message):
    save(buna, "lm", BIGRAM)
    assert message in buna.refuses(command)


def test_text_may_begin_like_another_kind_of_file(buna):
    assert len(buna("printf 'Trie Language Model\\nb\\n' | rnnlm-score model").stdout.split()) == 2


A, B, HASH = ID["a"], ID["b"], len(WORDS)


def bigram_fst(backoff, a=A, b=B):
    """`a b` costs 1 + (2 + 5) + 6. `backoff` is the two labels of such arcs."""
    after_start = (math.inf, [(a, a, 1, 1), (*backoff, 9, 2)])
    return grammar_fst(
        0, [after_start, (math.inf, [(*backoff, 2, 2)]), (6, [(a, a, 4, 1), (b, b, 5, 2)])]
    )


WITH_MARKS = grammar_fst(
    3,
    [
        (math.inf, [(A, A, 1, 1), (0, 0, 9, 2)]),
        (math.inf, [(0, 0, 2, 2)]),
        (math.inf, [(A, A, 4, 1), (B, B, 5, 2), (2, 2, 3, 4)]),
        (math.inf, [(1, 1, 1, 0)]),
        (2, []),
    ],
)


@pytest.mark.parametrize(
    "fst", [bigram_fst((HASH, 0)), bigram_fst((0, 0)), bigram_fst((HASH, HASH)), WITH_MARKS]
)
def test_every_form_of_a_grammar_gives_one_cost(buna, fst):
    assert old_cost(buna, fst, "a b") == 14
    assert old_cost(buna, gzip.compress(fst), "a b", f"{PRUNED} --lm-scale=1 lm {FILES}") == 14
    assert old_cost(buna, fst, "a b", "cat lm | rnnlm-rescore --weight=1 --old-lm=- model") == 14


def test_a_grammars_labels_go_by_its_own_symbols(buna):
    def string(text):
        return struct.pack("<i", len(text)) + text

    fst = bigram_fst((0, 0), a=70, b=A)
    table = struct.pack("<i", 2125658996) + string(b"words") + struct.pack("<qq", 71, 2)
    table += string(b"a") + struct.pack("<q", 70) + string(b"b") + struct.pack("<q", A)
    assert (
        old_cost(buna, fst[:30] + struct.pack("<i", 2) + fst[34:66] + table + fst[66:], "a b") == 14
    )
    save(buna, "lm", fst)
    assert "word id 70" in buna.refuses("rnnlm-rescore --old-lm=lm model ark:in ark:out")


def test_an_old_lm_scores_a_word_that_it_lacks_as_its_unknown_word(buna):
    assert old_cost(buna, arpa([*UNIGRAMS, "-2\t<unk>"]), "a c") == LN10 * 3.6
    assert old_cost(buna, bigram_fst((HASH, 0), b=ID["<unk>"]), "a c") == 14


@pytest.mark.parametrize(
    ("lm", "command"),
    [
        (arpa([*UNIGRAMS, "-99\t<unk>"]), "rnnlm-rescore --old-lm=lm model"),
        (bigram_fst((HASH, 0)), f"{PRUNED} lm {FILES}"),
    ],
)
def test_an_utterance_that_cannot_be_rescored_is_kept_and_fails_the_run(buna, lm, command):
    save(buna, "lm", lm)
    save(buna, "in", chain("a c", "odd") + chain("a b"))
    result = buna.run(f"{command} ark:in ark,t:out")
    assert result.returncode in (1, 255)
    assert "utterance odd" in result.stderr
    paths = all_paths((buna.folder / "out").read_text())
    assert paths["odd"] == [((A, ID["c"]), (), 0, 0)]
    assert paths["u"][0][3] != 0


def test_a_long_lattice_is_searched_as_widely_as_a_short_one(buna):
    length, words = 1500, [ID[word] for word in "abcde"]
    save(buna, "lm", arpa([*UNIGRAMS[:2], *(f"-1\t{word}" for word in "abcde")]))
    arcs = (f"{n} {n + 1} {word} 2.3,{n * word % 7}," for n in range(length) for word in words)
    save(buna, "in", "\n".join(["u ", *arcs, f"{length}\n\n"]))
    command = "rnnlm-rescore --old-lm=lm --max-ngram-order=3 --output=text {} model ark:in -"
    wide = buna(command.format("--max-arcs=10000000")).stdout
    assert buna(command.format("--max-arcs=100000")).stdout != wide
    assert buna(command.format("")).stdout == wide


def slf_paths(buna, nodes, links, header=""):
    """The sentences, each with its graph and acoustic costs."""
    lines = [header, f"N={len(nodes)} L={len(links)}"]
    lines += [f"I={n} {node}" for n, node in enumerate(nodes)]
    lines += [f"J={n} S={s} E={e} {rest}" for n, (s, e, rest) in enumerate(links)]
    save(buna, "u.slf", "\n".join([*lines, ".", ""]))
    save(buna, "lm", arpa([*UNIGRAMS, "-2\t<unk>", "-2\t'n'", "-2\t[noise]"]))
    command = "rnnlm-rescore --input=slf --output=nbest --old-lm=lm --weight=0 --beam=1000"
    rows = [line.split() for line in buna(f"{command} model u.slf -").stdout.splitlines()]
    return {" ".join(words): (float(graph), float(sound)) for _, graph, sound, *words in rows}


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ('"a"', "a"),
        ("'a'", "a"),
        ('"new york"', "new york"),
        ("new\\ york", "new york"),
        ('"say \\"a\\" b=c"', 'say "a" b=c'),
        ("\\'em", "'em"),
        ("'em", "'em"),
        ("'n'", "'n'"),
        ("\\303\\240", "à"),
        ("a(2)", "a"),
        ('"[SILENCE]"', ""),
        ("++BREATH++", ""),
        ("[COUGH]", ""),
        ("[noise]", "[noise]"),
    ],
)
def test_slf_words(buna, written, words):
    link = (0, 1, f"W={written} a=-2 d=dogs' n=-1 # a comment")
    assert slf_paths(buna, ["", ""], [link]) == {words: (1, 2)}


def test_slf_scores_may_be_on_nodes(buna):
    nodes = ["a=-1", "W=a a=-900 l=-2", "W=b a=-100 l=-3 r=-1", ""]
    links = [(0, 1, ""), (0, 2, ""), (1, 3, ""), (2, 3, "")]
    assert slf_paths(buna, nodes, links) == {"a": (2, 901), "b": (4, 101)}


@pytest.mark.parametrize("never", ["a=-inf", "l=-Infinity", "a=-1.#INF", "l=-1e99"])
def test_an_slf_link_without_probability_is_left_out(buna, never):
    links = [(0, 1, "W=<s> l=-inf"), (1, 2, f"W=a {never}"), (1, 2, "W=b l=-1")]
    assert slf_paths(buna, [""] * 3, links) == {"b": (1, 0)}


@pytest.mark.parametrize(
    "nodes", [["W=<s>", "", "W=</s>", "", "", ""], [f"t={t}" for t in (0, 1, 2, 0.5, 1.5, 0)]]
)
def test_loose_ends_of_an_slf_file_are_no_sentences(buna, nodes):
    links = [(0, 1, "W=a l=-1"), (1, 2, "W=b"), (3, 1, "W=c"), (1, 4, "W=d")]
    assert slf_paths(buna, nodes, links) == {"a b": (1, 0)}


def test_slf_lists_run_nothing_and_folders_lose_nothing(buna):
    command = "rnnlm-rescore --input=slf --output=text model {} -"
    buna("mkdir -p slf/deeper; echo 'u touch ran |' >list")
    for name in ("slf/x.slf", "slf/deeper/y.slf"):
        save(buna, name, "N=2 L=1\nI=0\nI=1\nJ=0 S=0 E=1 W=a l=-1\n")
    assert buna(command.format("slf")).stdout == "y a\nx a\n"
    assert "list:1: a list of SLF files has paths" in buna.refuses(command.format("scp:list"))
    assert not (buna.folder / "ran").exists()
