"""Models whose vocabulary is the pieces of a SentencePiece model."""

import io
import json
import math
import shutil
from random import Random

import pytest
import sentencepiece
import toy_text
from conftest import BUILD, ROOT, Shell
from lattice_files import (
    WORDS,
    Trigram,
    all_paths,
    assert_same_paths,
    random_lattice,
    write_words,
)

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --minibatch-size=256"
NEW = f"{FIT} --xconfig=xconfig --dropout=0"
ICEFALL = {"user_defined_symbols": ["<blk>", "<sos/eos>"], "unk_id": 2, "bos_id": -1, "eos_id": -1}
# Made from ICEFALL's pieces by rnnlm-fit and rnnlm-export, when both formats had version 2.
VERSION_2 = ROOT / "tests/programs/data/subwords_version_2"
# The training text has none of these words, but all their letters.
NOVEL = "theaters reveal nothing"


def make_pieces(path, vocab_size=44, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(toy_text.sentences(300, 1)),
        model_writer=model,
        model_type="bpe",
        vocab_size=vocab_size,
        character_coverage=1,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subwords")
    (folder / "xconfig").write_text(toy_text.XCONFIG)
    (folder / "train").write_text(toy_text.text(800, 1), encoding="utf-8")
    (folder / "dev").write_text(toy_text.text(50, 2), encoding="utf-8")
    make_pieces(folder / "bpe.model", **ICEFALL)
    buna = Shell(folder, BUILD / "bin")
    buna(f"{NEW} --subwords=bpe.model --epochs=8 --dev=dev train model")
    buna(f"{NEW} --subwords=bpe.model --epochs=1 --reverse train back")
    return folder


@pytest.fixture(autouse=True)
def _copy(trained, tmp_path):
    shutil.copytree(trained, tmp_path, symlinks=True, dirs_exist_ok=True)


def score(buna, lines, model="model", flags=""):
    (buna.folder / "text").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return buna(f"rnnlm-score {flags} {model} text").stdout.splitlines()


def piece_scores(buna, model, pieces):
    """By Kaldi's program, which knows nothing of subwords."""
    listed = (buna.folder / model / "config/words.txt").read_text(encoding="utf-8").splitlines()
    rows = dict(line.split() for line in listed)
    output = buna(
        f"cd {model}; rnnlm-get-word-embedding word_feats.txt feat_embedding.final.mat ../words.mat"
        f"; echo key {' '.join(rows[piece] for piece in pieces)} | rnnlm-sentence-probs"
        " --bos-symbol=1 --eos-symbol=2 --normalize-probs final.raw ../words.mat -"
    ).stdout
    return [float(field) for field in output.split()[1:]]


@pytest.mark.parametrize("model, direction", [("model", 1), ("back", -1)])
def test_a_word_scores_as_its_pieces_do(buna, tmp_path, model, direction):
    encode = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "bpe.model")).encode
    *scores, end = piece_scores(buna, model, encode(NOVEL, out_type=str)[::direction])
    in_order = iter(scores[::direction])
    wanted = [sum(next(in_order) for _ in encode(word)) for word in NOVEL.split()]
    fields = score(buna, [NOVEL], model, "--per-word")[0].split()
    assert fields[::2] == [*NOVEL.split(), "</s>"]
    assert [float(x) for x in fields[1::2]] == pytest.approx([*wanted, end], abs=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_id": 0, "unk_id": 7, "bos_id": 3, "eos_id": 1},
        {"bos_id": -1, "eos_id": -1, "byte_fallback": True, "vocab_size": 300},
        {"treat_whitespace_as_suffix": True},
    ],
)
def test_any_numbering_of_the_pieces_will_do(buna, tmp_path, options):
    pieces = make_pieces(tmp_path / "other.model", **options).encode(NOVEL, out_type=str)
    buna(f"{NEW} --subwords=other.model --epochs=0.2 train other")
    wanted = sum(piece_scores(buna, "other", pieces))
    assert float(score(buna, [NOVEL], "other")[0]) == pytest.approx(wanted, abs=2e-3)
    summary = json.loads(score(buna, [NOVEL, "the \u03a9"], "other", "--summary")[0])
    assert summary["unknown"] == (0 if "byte_fallback" in options else 1)
    lines = buna("rnnlm-generate --count=200 --temperature=2 --max-length=9 other").stdout
    assert lines.count("\n") == 200


def test_perplexity_is_per_word_and_per_piece(buna, tmp_path):
    encode = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "bpe.model")).encode
    dev = toy_text.sentences(50, 2)
    summary = json.loads(buna("rnnlm-score --summary model dev").stdout)
    assert summary["tokens"] == sum(len(line.split()) + 1 for line in dev)
    assert summary["pieces"] == sum(len(encode(line)) + 1 for line in dev)
    assert summary["perplexity"] == pytest.approx(
        math.exp(-summary["log_prob"] / summary["tokens"])
    )
    lines = map(json.loads, (tmp_path / "model/metrics.jsonl").read_text().splitlines())
    best = min(lines, key=lambda line: line["dev_perplexity"])
    assert best["dev_perplexity"] == pytest.approx(summary["perplexity_per_piece"], rel=1e-3)
    assert best["dev_perplexity_per_word"] == pytest.approx(summary["perplexity"], rel=1e-3)
    assert summary["perplexity"] < 3


def test_marks_and_strange_letters_are_unknown_words(buna):
    lines = ["the \u03a9", "the <blk>", "the <sos/eos>"]
    assert len(set(score(buna, lines))) == 1
    assert json.loads(score(buna, [*lines, NOVEL], flags="--summary")[0])["unknown"] == 3


@pytest.mark.parametrize(
    "line, words",
    [("the \u200b cat", 2), ("the\u200bcat\u200b", 1), ("the <unk> cat", 3), ("the\u00a0cat", 2)],
)
def test_odd_text_has_the_pieces_that_sentencepiece_gives_it(buna, tmp_path, line, words):
    processor = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "bpe.model"))
    pieces = processor.id_to_piece(processor.encode(line))
    summary = json.loads(score(buna, [line], flags="--summary")[0])
    assert (summary["tokens"], summary["pieces"]) == (words + 1, len(pieces) + 1)
    assert summary["log_prob"] == pytest.approx(sum(piece_scores(buna, "model", pieces)), abs=2e-3)


def test_pieces_in_one_case_read_the_other(buna):
    assert score(buna, [NOVEL.upper()]) == score(buna, [NOVEL])


def test_a_piece_that_holds_a_no_break_space_is_still_used(buna, tmp_path):
    processor = make_pieces(
        tmp_path / "raw.model", normalization_rule_name="identity", user_defined_symbols=["\u00a0"]
    )
    buna(f"{NEW} --subwords=raw.model --epochs=0.1 train raw")
    summary = json.loads(score(buna, ["the\u00a0cat"], "raw", "--summary")[0])
    assert (summary["tokens"], summary["pieces"]) == (2, len(processor.encode("the\u00a0cat")) + 1)


@pytest.mark.parametrize("dev", ["", "--dev=joined"])
def test_training_counts_a_word_once_though_sentencepiece_splits_it(buna, tmp_path, dev):
    (tmp_path / "joined").write_text(
        "".join(f"the\u200ccat {a}\u200c{b}\n" for a in "acdehiklno" for b in "acdehiklno"),
        encoding="utf-8",
    )
    log = buna(f"{NEW} --subwords=bpe.model --epochs=1 {dev} joined out").stderr
    *_, row = map(json.loads, (tmp_path / "out/metrics.jsonl").read_text().splitlines())
    pieces_a_word = math.log(row["dev_perplexity_per_word"]) / math.log(row["dev_perplexity"])
    summary = json.loads(buna("rnnlm-score --summary out joined").stdout)
    assert summary["tokens"] == 300
    assert pieces_a_word == pytest.approx(summary["pieces"] / 300, rel=1e-6 if dev else 0.15), log


def test_generated_sentences_are_words(buna):
    lines = buna("rnnlm-generate --count=50 --temperature=0.5 model").stdout.splitlines()
    assert len(set(lines) & set(toy_text.sentences(2000, 1))) > 10
    text = buna("rnnlm-generate --count=500 --temperature=9 --max-length=9 model").stdout
    assert not set("<\u2581\u2047") & set(text)
    # The model would like to go on with "ver", but the prompt's word is whole.
    text = buna("rnnlm-generate --count=50 --prompt='the cat by the old ri' model").stdout
    assert not {"ver", "river"} & {
        line.split()[6] for line in text.replace("\n", " .\n").splitlines()
    }


def sentence_costs(buna, lines, model):
    return [-float(x) for x in score(buna, lines, model, "--normalize-probs=false")]


def test_every_path_of_a_lattice_costs_its_sentences_score(buna, tmp_path):
    trigram, draw = Trigram(Random(1)), Random(2)
    spelling = dict(zip("abcde", ["cat", "cats", "the", "theaters", "a"], strict=True))
    words = [spelling.get(word, word) for word in WORDS]
    write_words(tmp_path / "words.txt", words)
    (tmp_path / "G.fst").write_bytes(trigram.fst())
    archive = "".join(random_lattice(draw, f"u{number}") for number in range(10))
    (tmp_path / "in.txt").write_text(archive)
    paths = all_paths(archive)
    sentences = list({path[0] for some in paths.values() for path in some})
    lines = [" ".join(words[i] for i in ids) for ids in sentences]
    both = zip(
        sentence_costs(buna, lines, "model"), sentence_costs(buna, lines, "back"), strict=True
    )
    change = {s: sum(costs) / 2 - trigram.cost(s) for s, costs in zip(sentences, both, strict=True)}
    wanted = {key: [(*p[:3], p[3] + change[p[0]]) for p in some] for key, some in paths.items()}
    command = "rnnlm-rescore --old-lm=G.fst --weight=1 --beam=1000 --backward-model=back"
    for order in (0, 9):
        flags = f"--words=words.txt --max-ngram-order={order}"
        output = buna(f"{command} {flags} model ark:in.txt ark,t:-").stdout
        assert_same_paths(all_paths(output), wanted)
    assert "--words" in buna.refuses(f"{command} model ark:in.txt ark,t:-")


def test_nbest_lists_and_slf_may_have_any_words(buna, tmp_path):
    lines = [NOVEL, "the king rules", "the \u03a9 \u03a9a"]
    listed = "".join(f"u{i}-1 0 0 {line}\n" for i, line in enumerate(lines))
    (tmp_path / "nbest").write_text(listed, encoding="utf-8")
    (tmp_path / "slf").write_text(
        "UTTERANCE=u\nN=3 L=3\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W=the a=0 l=0\n"
        "J=1 S=1 E=2 W=kinds a=0 l=0\nJ=2 S=1 E=2 W=kings a=0 l=0\n"
    )
    command = "rnnlm-rescore --weight=1 --unknown-penalty=5"
    output = buna(f"{command} --input=nbest --output=nbest model nbest -").stdout
    wanted = sentence_costs(buna, lines, "model")
    wanted[2] += 2 * 5
    got = [sum(map(float, line.split()[1:3])) for line in output.splitlines()]
    assert got == pytest.approx(wanted, abs=2e-3)
    assert buna(f"{command} --input=slf --output=text model slf -").stdout == "u the kings\n"


def test_resuming_and_adapting_keep_the_pieces(buna, tmp_path):
    make_pieces(tmp_path / "other.model")
    resume = f"{NEW} --resume --epochs=8.2 --dev=dev"
    assert "text or words" in buna.refuses(f"{resume} --subwords=other.model train model")
    assert "Resuming" in buna(f"{resume} --subwords=bpe.model train model").stderr

    (tmp_path / "new").write_text(f"{NOVEL}\n" * 100 + toy_text.text(300, 3), encoding="utf-8")
    buna("rnnlm-export --format=packed model packed")
    for base, flags in (("model", ""), ("packed", "--subwords=bpe.model")):
        buna(f"{FIT} --init={base} {flags} --epochs=3 new {base}2")
        assert (tmp_path / f"{base}2/config/subwords.model").read_bytes() == (
            tmp_path / "bpe.model"
        ).read_bytes()
        assert float(score(buna, [NOVEL], f"{base}2")[0]) > float(score(buna, [NOVEL])[0]) + 5
    assert "cannot change" in buna.refuses(f"{FIT} --init=model --subwords=other.model new out")


def test_parts_that_do_not_belong_together_are_refused(buna, tmp_path):
    buna("rnnlm-export --format=packed model packed")
    assert score(buna, [NOVEL], "packed") == score(buna, [NOVEL])
    data = (tmp_path / "packed").read_bytes()
    (tmp_path / "packed").write_bytes(data.replace(b"<blk>", b"<blq>"))
    assert "damaged" in buna.refuses("rnnlm-score packed dev")
    assert "next piece" in buna.refuses("rnnlm-score --arpa=lm.arpa model dev")
    make_pieces(tmp_path / "model/config/subwords.model")
    assert "subwords.model" in buna.refuses("rnnlm-score model dev")
    (tmp_path / "model/config/subwords.model").unlink()
    assert "subwords.model" in buna.refuses("rnnlm-score model dev")


def test_pieces_that_cannot_serve_are_refused(buna, tmp_path):
    make_pieces(tmp_path / "spanning", vocab_size=80, split_by_whitespace=False)
    make_pieces(tmp_path / "unmarked", add_dummy_prefix=False)
    (tmp_path / "cut").write_bytes((tmp_path / "bpe.model").read_bytes()[:300])
    for flags, message in {
        "spanning": "split_by_whitespace",
        "unmarked": "add_dummy_prefix",
        "cut": "not a whole SentencePiece model",
        "train": "not a whole SentencePiece model",
        "/dev/null": "not a whole SentencePiece model",
        "bpe.model --max-words=20": "--max-words",
    }.items():
        assert message in buna.refuses(f"{NEW} --subwords={flags} train out")


@pytest.mark.parametrize("model", ["model", "packed.safetensors"])
def test_version_2_is_still_read(buna, model):
    scores = score(buna, ["the king rules", NOVEL], VERSION_2 / model)
    assert [float(x) for x in scores] == pytest.approx([-15.3853, -59.5520], abs=2e-3)


def test_older_releases_see_a_newer_version(buna, tmp_path):
    buna("rnnlm-export --format=packed model packed")
    assert json.loads((tmp_path / "model/model.json").read_text())["version"] == 2
    assert b'"version":"7"' in (tmp_path / "packed").read_bytes()
