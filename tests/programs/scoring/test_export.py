"""rnnlm-export --format=vosk, and what either format refuses. tests/integration runs the exports in
the programs that they are for."""

import math

import numpy as np
import pytest
import toy_text
from lattice_files import all_paths, assert_same_paths
from test_scoring import VERSION_1, WORDS, PackedFile, add_features, make_model, score

VOSK = "rnnlm-export --format=vosk --words=graph.txt"
FILES = ["feat_embedding.final.mat", "final.raw", "special_symbol_opts.conf", "word_feats.txt"]


def write_graph_words(buna, words):
    """Lists them as a graph does: sorted, the special symbols last, and no <brk>."""
    words = ["<eps>", "[unk]", *sorted(words), "#0", "<s>", "</s>"]
    lines = [f"{word} {number}\n" for number, word in enumerate(words)]
    (buna.folder / "graph.txt").write_text("".join(lines), encoding="utf-8")
    return {word: number for number, word in enumerate(words)}


def exported_scores(toolkit, ids, sentences):
    """The unnormalized score of each word and of the end, from the export's files alone."""
    numbered = (" ".join(str(ids[word]) for word in s.split(" ")) for s in sentences)
    lines = [f"key {line}\n" for line in numbered]
    (toolkit.folder / "ids").write_text("".join(lines))
    output = toolkit(
        "rnnlm-get-word-embedding out/word_feats.txt out/feat_embedding.final.mat words.mat\n"
        "rnnlm-sentence-probs --config=out/special_symbol_opts.conf out/final.raw words.mat ids"
    ).stdout
    return [np.array(line.split()[1:], dtype=float) for line in output.splitlines()]


@pytest.mark.parametrize("features", [False, True])
def test_vosk_takes_the_ids_of_the_graph(buna, features):
    model = make_model(buna)
    if features:
        add_features(model, 5)
    ids = write_graph_words(buna, WORDS[1:])
    assert "lacks" not in buna(f"{VOSK} m out").stderr
    assert sorted(path.name for path in (buna.folder / "out").iterdir()) == FILES
    assert (buna.folder / "out/special_symbol_opts.conf").read_text() == (
        f"--bos-symbol={ids['<s>']}\n--eos-symbol={ids['</s>']}\n--brk-symbol={len(ids)}\n"
    )
    sentences = [" ".join(WORDS[1:]), "the [unk] word"]
    expected = score(buna, "\n".join(sentences), flags="--normalize-probs=false")
    totals = [terms.sum() for terms in exported_scores(buna, ids, sentences)]
    assert totals == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("toolkit", ["buna", "kaldi"])
def test_new_words_share_the_probability_of_the_unknown_word(buna, toolkit, request):
    make_model(buna)
    ids = write_graph_words(buna, [*WORDS, "new", "newer", "newest"])
    assert "lacks 3 of the words of graph.txt, such as 'new'" in buna(f"{VOSK} m out").stderr
    sentences = ["in the [unk] was word", "in the newer was word"]
    unknown, new = exported_scores(request.getfixturevalue(toolkit), ids, sentences)
    expected = score(buna, sentences[0], flags="--normalize-probs=false")
    assert [unknown.sum()] == pytest.approx(expected, abs=1e-3)
    assert new - unknown == pytest.approx([0, 0, -math.log(3), 0, 0, 0], abs=1e-3)


def test_new_words_are_rare_words_of_their_spelling(buna):
    (buna.folder / "text").write_text(toy_text.text(300, 1), encoding="utf-8")
    (buna.folder / "xconfig").write_text(toy_text.XCONFIG)
    buna("rnnlm-fit --num-threads=1 --xconfig=xconfig --epochs=1 text m")
    ids = write_graph_words(buna, ["the", "king", "kingdom", "zzz"])
    assert "by their spelling" in buna(f"{VOSK} m out").stderr
    _, alike, unlike = (
        s[1] for s in exported_scores(buna, ids, ["the king", "the kingdom", "the zzz"])
    )
    assert alike != unlike
    assert [alike, unlike] == pytest.approx([math.log(1e-7)] * 2, abs=5)

    buna("sed -i '$d' m/config/features.txt")
    assert "m/config/features.txt lists" in buna.refuses(f"{VOSK} m out")


def test_vosk_finds_the_graph_and_matches_its_case(buna):
    words = [f"word{number}" for number in range(20)]
    make_model(buna, words=words)
    write_graph_words(buna, words[::-1])
    buna(f"{VOSK} m given")
    write_graph_words(buna, [word.upper() for word in words[::-1]])
    buna("mkdir -p vosk/graph && mv graph.txt vosk/graph/words.txt")
    buna("rnnlm-export --format=vosk m vosk/rnnlm")
    buna("diff -r given vosk/rnnlm")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--format=vosk packed out", "give the directory"),
        ("--format=vosk m m", "would overwrite"),
        ("--format=vosk --words=gap m out", "gap:2"),
        ("--format=vosk --quantize=int8 m out", "only for --format=packed"),
        ("--format=onnx --words=gap m out", "only for --format=vosk"),
    ],
)
def test_refusals_write_nothing(buna, arguments, message):
    make_model(buna)
    buna(r"rnnlm-export m packed; printf '<eps> 0\nword 2\n' >gap; cp -r m before")
    assert message in buna.refuses(f"rnnlm-export {arguments}")
    buna("diff -r m before; test ! -e out")


@pytest.mark.parametrize(
    "command",
    [
        "rnnlm-export --format=onnx {} out",
        "rnnlm-export --format=vosk {} out",
        "rnnlm-copy --write-parameters=out {}/final.raw /dev/null",
    ],
)
def test_a_failed_export_leaves_the_earlier_one_whole(buna, command):
    make_model(buna)
    make_model(buna, "wide", dim=256)
    buna(f"{command.format('m')}; cp -r out before")
    assert "out/" in buna.refuses(f"trap '' XFSZ; ulimit -f 4; {command.format('wide')}")
    buna("diff -r out before")


@pytest.mark.parametrize("unknown", ["[unk]", "<OOV>"])
@pytest.mark.parametrize("listed_too", ["", "<unk>"])
def test_another_name_for_the_unknown_word(buna, unknown, listed_too):
    (buna.folder / "train").write_text(toy_text.text(50, 1) + "the rare word\n", encoding="utf-8")
    (buna.folder / "xconfig").write_text(toy_text.XCONFIG)
    ids = write_graph_words(buna, {*toy_text.text(50, 1).split(), *listed_too.split()})
    buna(f"""sed -i 's/\\[unk]/{unknown}/' graph.txt
        rnnlm-fit --use-gpu=no --xconfig=xconfig --epochs=1 --words=graph.txt train m
        {VOSK} m out""")
    assert (buna.folder / "m/config/oov.txt").read_text().strip() == (listed_too or unknown)
    expected = score(buna, "the zebra", flags="--normalize-probs=false")
    assert [exported_scores(buna, ids, ["the [unk]"])[0].sum()] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("made", ["exported", "fitted"])
def test_kaldi_drops_nothing_when_it_rescores(buna, kaldi, made):
    dropout = "dropout-layer name=drop dropout-proportion=0.3\noutput-layer param-stddev=1"
    (buna.folder / "xconfig").write_text(toy_text.XCONFIG.replace("output-layer", dropout))
    (buna.folder / "train").write_text(toy_text.text(50, 1), encoding="utf-8")
    buna("rnnlm-fit --use-gpu=no --xconfig=xconfig --epochs=1 train m")
    if made == "exported":
        buna("""cp -rL m k; rm k/model.json; rnnlm-init xconfig k/final.raw
            rm -r m; rnnlm-export --format=vosk k m""")
    buna(r"""rnnlm-get-word-embedding m/word_feats.txt m/feat_embedding.final.mat words.mat
        printf 'u \n0 1 5 0,0,\n1 2 6 0,0,\n2 0,0,\n\n' >lat""")
    command = (
        "lattice-lmrescore-kaldi-rnnlm --bos-symbol=1 --eos-symbol=2 words.mat m/final.raw"
        " ark:lat ark,t:-"
    )
    assert_same_paths(all_paths(kaldi(command).stdout), all_paths(buna(command).stdout))


def test_word_products_without_an_affine_transform_are_refused(buna):
    make_model(buna)
    buna("""printf '%s\\n' 'input dim=8 name=input' 'relu-layer name=a dim=8' \\
          'output-layer name=output dim=8 include-log-softmax=false input=Append(a, input)' >xconfig
        rnnlm-init xconfig m/final.raw; rnnlm-export m packed""")
    file = PackedFile(buna.folder / "packed")
    del file.model["layers"][-1]["tensors"][0]["pieces"][0]
    file.write(buna.folder / "packed")
    assert "packed is damaged" in buna.refuses("rnnlm-export --format=onnx packed lm")


def test_word_products_without_an_affine_transform_are_refused_in_version_3(buna):
    file = PackedFile(VERSION_1.with_name("packed_version_3.safetensors"))
    del file.model["layers"][0]["affine"]
    file.write(buna.folder / "packed")
    assert "no affine transform" in buna.refuses("rnnlm-export --format=onnx packed lm")
