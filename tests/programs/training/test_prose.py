"""rnnlm-fit --prose, and pieces from a tokenizer.json."""

import gzip
import json
import shutil
import textwrap
from pathlib import Path

import pytest
import toy_text
from results import scores, summary
from tiny_transformers import TOKENIZER, as_sentence, encode

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --learning-rate=0.03 --epochs=2"
DATA = Path(__file__).parents[1] / "data"
TYPED = "“Dr. Lee’s 2 cats”—in the house—sleep. They rose 5%!"  # noqa: RUF001
PLAIN = ["dr lee's two cats in the house sleep", "they rose five percent"]
SENTENCES = toy_text.sentences(200, 1)
PARAGRAPHS = [
    " ".join([*map(as_sentence, SENTENCES[i : i + 20]), TYPED]) for i in range(0, 200, 20)
]


def write(buna, name, lines):
    (buna.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (buna.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def network_of(buna, model):
    return (buna.folder / model / "final.raw").read_bytes()


@pytest.fixture(autouse=True)
def _files(buna):
    write(buna, "xconfig", [toy_text.XCONFIG])
    write(buna, "prose", PARAGRAPHS)
    write(buna, "tokenizer.json", [json.dumps(TOKENIZER)])


def test_documents_give_the_model_of_their_plain_sentences(buna):
    write(buna, "plain", [s for i in range(0, 200, 20) for s in [*SENTENCES[i : i + 20], *PLAIN]])
    wrapped = [textwrap.fill(paragraph, 60) + "\n" for paragraph in PARAGRAPHS]
    write(buna, "documents/a b/1.txt", wrapped[:4])
    write(buna, "documents/.hidden", ["not this"])
    saved = "\ufeff" + "\n".join(wrapped[4:]).replace("\n", "\r\n")
    (buna.folder / "documents/b.gz").write_bytes(gzip.compress(saved.encode()))
    log = buna(f"""{FIT} plain expected; {FIT} --prose prose lines
        {FIT} --prose documents documents/model
        {FIT} --prose --resume documents documents/model""").stderr
    assert "give --prose" not in log
    assert (
        network_of(buna, "lines")
        == network_of(buna, "documents/model")
        == network_of(buna, "expected")
    )
    assert "give --prose" in buna.refuses(f"{FIT} documents other")


def test_without_the_flag_the_log_suggests_it(buna):
    assert "give --prose" in buna(f"{FIT} prose model").stderr
    assert "\nThe " in (buna.folder / "model/config/words.txt").read_text(encoding="utf-8")
    assert "--prose" in buna.refuses(f"{FIT} --prose --resume prose model")


def test_a_bad_document_is_named_with_its_line(buna):
    write(buna, "documents/good", PARAGRAPHS)
    write(buna, "documents/marked", ["Fine.", "", "Not <s> this.", "Nor", "these."])
    assert "documents/marked:3: <s>" in buna.refuses(f"{FIT} --prose documents model")
    (buna.folder / "documents/marked").write_bytes(b"Fine.\ncaf\xe9\n")
    assert "documents/marked:2:" in buna.refuses(f"{FIT} --prose documents model")


def test_every_form_of_the_model_reads_text_as_it_was_trained(buna):
    write(buna, "typed", [TYPED, ""])
    write(buna, "plain", [*PLAIN, ""])
    write(buna, "more", ["A Zebra, in the house."] * 30)
    buna(f"""{FIT} --prose --dev=typed prose model; rnnlm-export model packed
        rnnlm-fit --use-gpu=no --epochs=1 --init=packed more adapted""")
    for model in "model", "packed", "adapted":
        first, second, blank = scores(buna, model, "plain")
        assert scores(buna, model, "typed") == pytest.approx([first + second, blank], abs=1e-3)
        assert summary(buna, model, "typed")["unknown"] == 0
    assert "\nzebra " in (buna.folder / "adapted/config/words.txt").read_text(encoding="utf-8")

    write(buna, "tsv", ["u\t0\tThey rose 5%.", "u\t0\tTHEY ROSE FIVE PERCENT"])
    printed = buna("rnnlm-rescore --normalize-probs --input=tsv --output=jsonl model tsv -").stdout
    found = [one["scores"]["model"] for one in json.loads(printed)["hypotheses"]]
    assert found == pytest.approx([scores(buna, "model", "plain")[1]] * 2, abs=1e-3)
    assert buna("rnnlm-generate --prompt='Yes. They rose 5%' model").stdout.startswith(PLAIN[1])


def test_a_given_vocabulary_keeps_its_cases(buna):
    write(buna, "words", ["Lee's", "they", "cats", "NASA"])
    write(buna, "text", ["They LEE'S Cats, Nasa."])
    buna(f"{FIT} --prose --words=words prose model")
    assert summary(buna, "model", "text")["unknown"] == 0


def test_a_tokenizers_tokens_keep_case_and_punctuation(buna):
    text = "The cat, in Ünïcode <|end|>."
    write(buna, "text", [text])
    write(buna, "curly", ["“The cat”—in the house."])
    write(buna, "straight", ["The cat, in the house."])
    buna(f"""{FIT} --subwords=tokenizer.json prose verbatim
        {FIT} --prose --subwords=tokenizer.json prose model; rnnlm-export model packed""")
    totals = summary(buna, "verbatim", "text")
    assert (totals["unknown"], totals["pieces"]) == (0, len(encode(" " + text)) + 1)
    assert scores(buna, "packed", "curly") == pytest.approx(
        scores(buna, "model", "straight"), abs=1e-3
    )

    write(buna, "tsv", ["u\t0\tThe cat sleeps.", "u\t0\tTHE CAT SLEEPS", "u\t0\tthe cat sleeps"])
    printed = buna("rnnlm-rescore --input=tsv --output=jsonl model tsv -").stdout
    assert len({one["scores"]["model"] for one in json.loads(printed)["hypotheses"]}) == 1
    drawn = buna("rnnlm-generate --prompt='The cat' model").stdout
    assert drawn.startswith("The cat") and "\ufffd" not in drawn and "Ġ" not in drawn


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"type": "WordPiece"}}, "model.type is 'WordPiece'"),
        ({"added_tokens": [{"id": 2**30, "content": "x", "special": True}]}, "id"),
    ],
)
def test_a_tokenizer_that_cannot_serve_is_refused(buna, change, message):
    write(buna, "tokenizer.json", [json.dumps(TOKENIZER | change)])
    assert message in buna.refuses(f"{FIT} --subwords=tokenizer.json prose model")


@pytest.mark.parametrize("stored", ["prose_version_4", "tokens_version_4"])
def test_stored_models_keep_their_scores(buna, stored):
    shutil.copytree(DATA / stored, buna.folder / "old")
    expected = [float(line) for line in (buna.folder / "old/scores").read_text().split()]
    for model in "old/model", "old/packed.safetensors":
        assert scores(buna, model, "old/text") == pytest.approx(expected, abs=1e-3)
