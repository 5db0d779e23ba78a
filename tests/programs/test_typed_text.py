"""Text as people have it: other spaces, other forms of accents, another case, ids, no spaces."""

import json
import random
import shutil
import unicodedata

import pytest
import toy_text
from conftest import BUILD, ROOT, Shell
from results import metrics, scores, summary

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --epochs=1"
NEW = f"{FIT} --xconfig=xconfig"
TRAIN, DEV = toy_text.text(200, 1), toy_text.text(20, 2)
CHARACTERS = "我们今天明去学校看书"


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def each_line(form):
    return lambda text: "".join(
        form.format(line=line, number=number) + "\n"
        for number, line in enumerate(text.splitlines())
    )


SAME_WORDS = {
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "other spaces": lambda text: text.replace("the ", "\u3000the\u202f").replace("\n", "\u2009\n"),
    "marks and no-break spaces": each_line("<s>\u00a0{line}\u00a0</s>"),
    "decomposed": decomposed,
    "sphinx": each_line("<s> {line} </s> (speaker_{number})"),
}
OTHER_CASE = {"capitals": str.upper, "titles": lambda text: decomposed(text.title())}


def write(buna, name, text):
    (buna.folder / name).write_text(text, encoding="utf-8")


def words_of(buna, model):
    lines = (buna.folder / model / "config/words.txt").read_text(encoding="utf-8").split("\n")
    return [line.rpartition(" ")[0] for line in lines[:-1]]


def checksums(buna, model):
    description = json.loads((buna.folder / model / "model.json").read_text())
    return [description[part]["checksum"] for part in ("vocabulary", "network", "embedding")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    buna = Shell(tmp_path_factory.mktemp("typed"), BUILD / "bin")
    for name, text in {"xconfig": toy_text.XCONFIG, "train": TRAIN, "dev": DEV}.items():
        write(buna, name, text)
    buna(f"{NEW} train model")
    return buna.folder


@pytest.fixture(autouse=True)
def _copy(trained, tmp_path):
    shutil.copytree(trained, tmp_path, symlinks=True, dirs_exist_ok=True)


@pytest.mark.parametrize("kind", SAME_WORDS)
def test_the_same_words_train_the_same_model(buna, kind):
    write(buna, "typed", SAME_WORDS[kind](TRAIN))
    buna(f"{NEW} typed other")
    assert checksums(buna, "other") == checksums(buna, "model")


@pytest.mark.parametrize("kind", [*SAME_WORDS, *OTHER_CASE])
def test_a_model_reads_text_as_it_spells_words(buna, kind):
    write(buna, "typed", {**SAME_WORDS, **OTHER_CASE}[kind](DEV))
    assert scores(buna, "model", "typed") == scores(buna, "model", "dev")


def test_words_are_printed_as_given_and_a_prompt_is_respelt(buna):
    write(buna, "typed", "The KING\u00a0rules Mars\n")
    printed = buna("rnnlm-score --per-word model typed").stdout.split()
    assert printed[::2] == ["The", "king", "rules", "Mars", "</s>"]
    upper, lower = (buna(f"rnnlm-generate --prompt='{p}' model") for p in ("THE CAT", "the cat"))
    assert upper.stdout == lower.stdout


def test_capitals_throughout_are_read_by_a_model_with_both_cases(buna):
    write(buna, "cased", TRAIN.replace("king", "King"))
    buna(f"{NEW} cased both")
    write(buna, "typed", "THE KING RULES\nthe King rules\nthe king rules\n")
    shouted, right, other = scores(buna, "both", "typed")
    assert shouted == right != other


def test_a_vocabulary_keeps_its_own_odd_words(buna):
    odd = ["new\u00a0york", decomposed("voilà")]
    write(buna, "words", "\n".join([*odd, "new", "york"]))
    write(buna, "typed", f"{odd[0]} {odd[1]}\n{odd[0]} voilà\n")
    buna(f"{NEW} --words=words typed odd")
    result = summary(buna, "odd", "typed")
    assert (result["tokens"], result["unknown"]) == (6, 0)


def test_adapting_in_another_case_is_adapting(buna):
    text = DEV + "the zebra sleeps [NOISE]\n"
    write(buna, "lower", text)
    write(buna, "upper", text.upper())
    write(buna, "words", "\n".join(words_of(buna, "model")[5:]).upper())
    buna(f"{FIT} --init=model --dev=dev lower a; {FIT} --init=model --dev=dev upper b")
    assert words_of(buna, "b") == [*words_of(buna, "model"), "[NOISE]", "zebra"]
    assert checksums(buna, "a") == checksums(buna, "b")
    assert "and 0 added" in buna(f"{FIT} --init=model --words=words upper c").stderr


@pytest.mark.parametrize(
    "form, example",
    [
        ("utt{number} {line}", "utt0"),
        ("103-1240-{number:04}\t{line}", "103-1240-0000"),
        ("{number} {line}", "0"),
        ("utt{number} <s> {line} </s>", "utt0"),
        ("{line} (sp_{number})", "(sp_0)"),
        ("{line}\tutt_{number}", "utt_0"),
    ],
)
def test_utterance_ids_are_refused_by_name(buna, form, example):
    write(buna, "typed", each_line(form)(DEV))
    for command in (f"{NEW} typed out", f"{NEW} --dev=typed train out", "rnnlm-score model typed"):
        assert f"utterance ids, such as '{example}'" in buna.refuses(command)


def test_json_is_not_trained_on(buna):
    write(buna, "typed", '{"text": "the king rules"}\n' * 50)
    assert "typed is JSON" in buna.refuses(f"{NEW} typed out")


def test_lines_may_start_with_numbers(buna):
    write(buna, "typed", "".join(f"{i % 3 + 2} kings rule\n" for i in range(30)))
    write(buna, "marked", each_line("<s> b{number} {line}")(DEV))
    assert summary(buna, "model", "typed")["unknown"] == 30
    assert summary(buna, "model", "marked")["unknown"] == 20


def unspaced(letters):
    draw = random.Random(1)
    return "".join("".join(draw.choices(letters, k=draw.randint(8, 20))) + "\n" for _ in range(99))


@pytest.mark.parametrize("letters", [CHARACTERS, "きょうは天気", "오늘날씨좋다", "กขคงจ"])
def test_text_without_spaces_is_refused(buna, letters):
    write(buna, "typed", unspaced(letters))
    assert "--characters" in buna.refuses(f"{NEW} typed out")


def test_characters_are_words_and_latin_words_stay_whole(buna):
    write(buna, "typed", unspaced(CHARACTERS) + decomposed("看iPhone\u3002がcafé 오늘\n"))
    buna(f"{NEW} --characters typed zh")
    assert set(words_of(buna, "zh")[5:]) == {*CHARACTERS, "iPhone", "\u3002", "が", "café", *"오늘"}
    write(buna, "lines", "我们看iPhone\u3002\n我 们 看 iPhone \u3002\n")
    joined, spaced = scores(buna, "zh", "lines")
    assert joined == spaced
    write(buna, "more", "你好Android\u3002\n")
    buna(f"{FIT} --init=zh more adapted")
    assert set(words_of(buna, "adapted")) - set(words_of(buna, "zh")) == {*"你好", "Android"}
    write(buna, "words", "我们\n")
    assert "longer words" in buna.refuses(f"{NEW} --characters --words=words typed out")


def test_a_recognisers_tokens_keep_their_ids(buna):
    tokens = ["<blk>", "<sos/eos>", "<unk>", *CHARACTERS, "#0", "#1"]
    write(buna, "tokens.txt", "".join(f"{token} {i}\n" for i, token in enumerate(tokens)))
    write(buna, "typed", unspaced(CHARACTERS))
    buna(f"{NEW} --words=tokens.txt typed zh")
    assert words_of(buna, "zh") == ["<eps>", *tokens[1:], "<s>", "</s>", "<brk>"]
    assert summary(buna, "zh", "typed")["unknown"] == 0
    drawn = buna("rnnlm-generate --count=99 --temperature=9 zh").stdout.split()
    assert set(drawn) == {*CHARACTERS, "<unk>"}
    assert "--words" in buna.refuses(f"{NEW} --subwords=tokens.txt typed out")


def test_a_run_that_began_with_the_first_rules_for_text_goes_on_by_them(buna, tmp_path):
    """Its text has ids, no-break spaces, decomposed accents and copies of held-out sentences."""
    shutil.copytree(ROOT / "tests/programs/data/text_version_1", tmp_path / "old", symlinks=True)
    resume = "rnnlm-fit --xconfig=old/xconfig --epochs=2 --resume old/text old/model"
    assert "Resuming after 1." in buna(resume).stderr
    assert {"the\u00a0cat", decomposed("voilà"), "u1"} <= set(words_of(buna, "old/model"))
    first, last = metrics(tmp_path / "old/model")
    assert last["step"] > first["step"]
