import importlib.util
import inspect
import math
import multiprocessing
import pickle

import buna
import buna.flashlight
import buna.pyctcdecode
import numpy as np
import pyctcdecode
import pytest
import sentencepiece
from flashlight.lib.text import decoder as fl
from flashlight.lib.text.dictionary import Dictionary
from integration.manual import ROOT, example
from programs import toy_text

WORDS = sorted(set(toy_text.text(300, 1).split()))
LABELS = ["", " ", *sorted(set("".join(WORDS)))]
RIGHT = "the cats by the old river sleep at night"
WRONG = RIGHT.replace("sleep", "sleeps")


def frames(choices, labels):
    """Log-probabilities of a frame for each {label: weight}, with blanks between."""
    weights = np.full((2 * len(choices), len(labels)), 1e-6)
    weights[1::2, 0] = 1
    for row, choice in zip(weights[::2], choices, strict=True):
        for label, weight in choice.items():
            row[labels.index(label)] = weight
    return np.log(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def logits():
    """They favour the wrong verb, which only a long history can tell."""
    choices = [{letter: 1} for letter in WRONG + " "]
    choices[WRONG.index("sleeps") + 5] = {"s": 0.55, "": 0.45}
    return frames(choices, LABELS)


@pytest.mark.parametrize("heading", ["pyctcdecode", "flashlight-text"])
def test_the_manuals_decoders_mend_the_verb(home, model, logits, monkeypatch, heading):
    monkeypatch.chdir(home)
    names = {"labels": LABELS, "logits": logits, "words": WORDS}
    exec(example("guides/ctc.md", heading, "python"), names)
    assert pyctcdecode.build_ctcdecoder(LABELS).decode(logits) == WRONG
    assert names["text"] == RIGHT


def test_pyctcdecode_adds_the_sentences_score(any_model, logits):
    decoder = buna.pyctcdecode.build_ctcdecoder(LABELS, any_model)
    decoder.reset_params(alpha=0.7, beta=0.25)
    for speech in logits, logits[:-2]:  # with and without a final space
        text, state, _, acoustic, total = decoder.decode_beams(speech)[0]
        assert text == RIGHT
        expected = 0.7 * math.log(10) * any_model.score(RIGHT) + 0.25 * len(RIGHT.split())
        assert total - acoustic == pytest.approx(expected, abs=1e-3)
    assert decoder.decode_beams(logits, lm_start_state=state)[0][-1] < total
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert decoder.decode_batch(pool, [logits] * 2) == [RIGHT] * 2


def test_the_arguments_have_pyctcdecodes_names(home, logits):
    for name in "build_ctcdecoder", "LanguageModel":
        ours, theirs = (
            {p.name: p.default for p in inspect.signature(getattr(m, name)).parameters.values()}
            for m in (buna.pyctcdecode, pyctcdecode)
        )
        assert list(ours.items())[: len(theirs)] == list(theirs.items())
    build = buna.pyctcdecode.build_ctcdecoder
    assert build(labels=LABELS, kenlm_model_path=str(home / "exp/model")).decode(logits) == RIGHT
    assert build(LABELS).decode(logits) == WRONG


def test_a_recogniser_in_upper_case_gets_the_same_scores(any_model, logits):
    lower, upper = (
        buna.pyctcdecode.build_ctcdecoder(labels, any_model).decode_beams(logits)[0]
        for labels in (LABELS, [label.upper() for label in LABELS])
    )
    assert upper[0] == RIGHT.upper() and upper[-1] == pytest.approx(lower[-1], abs=1e-4)


@pytest.mark.parametrize("boundary", [True, False])
def test_the_adapter_scores_as_pyctcdecodes_own_wrapper_would(model, monkeypatch, boundary):
    monkeypatch.setattr(pyctcdecode.language_model, "kenlm", buna)
    arguments = model, [word for word in WORDS if word != "old"], 0.6, 1.0, -7.0, boundary
    theirs, ours = pyctcdecode.LanguageModel(*arguments), buna.pyctcdecode.LanguageModel(*arguments)
    for _ in range(2):
        their_state, our_state = theirs.get_start_state(), ours.get_start_state()
        for word in ["the", "zebra", "old", "hippopotamus", "th", "cat"]:
            ours.score(our_state, "gnu")
            expected, their_state = theirs.score(their_state, word, word == "cat")
            score, our_state = ours.score(our_state, word, word == "cat")
            assert score == pytest.approx(expected, abs=1e-4)
            assert ours.score_partial_token(word) == pytest.approx(theirs.score_partial_token(word))
        ours = pickle.loads(pickle.dumps(ours))


def test_flashlight_gets_one_state_for_each_history(any_model):
    words = Dictionary(WORDS)
    lm = buna.flashlight.LanguageModel(any_model, words)
    state, total = lm.start(False), 0
    for index in map(words.get_index, RIGHT.split()):
        following, score = lm.score(state, index)
        assert lm.score(state, index)[0].compare(following) == 0
        state, total = following, total + score
    assert total + lm.finish(state)[1] == pytest.approx(any_model.score(RIGHT), abs=1e-4)


def test_flashlight_without_a_lexicon_scores_pieces(home, subword_model):
    pieces = sentencepiece.SentencePieceProcessor(str(home / "pieces.model"))
    tokens = ["<blank>", *(pieces.id_to_piece(i) for i in range(3, len(pieces)))]
    logits = frames([{piece: 1} for piece in pieces.encode(RIGHT, out_type=str)], tokens)
    lm = buna.flashlight.LanguageModel(subword_model, tokens)
    options = fl.LexiconFreeDecoderOptions(5, 5, 10, 0.5, 0, False, fl.CriterionType.CTC)
    decoder = fl.LexiconFreeDecoder(options, lm, 0, 0, [])
    best = decoder.decode(logits.ctypes.data, *logits.shape)[0]
    assert best.lmScore == pytest.approx(subword_model.score(RIGHT), abs=1e-4)


def test_a_backward_model_is_refused(backward_model):
    with pytest.raises(ValueError, match="--reverse"):
        buna.pyctcdecode.LanguageModel(backward_model)


def test_the_recipe_counts_errors_and_tunes(model, logits, tmp_path):
    spec = importlib.util.spec_from_file_location("decode", ROOT / "egs/ctc/decode.py")
    recipe = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(recipe)
    assert recipe.edit_distance([*"kitten"], [*"sitting"]) == 3
    assert recipe.climb(lambda alpha, beta: abs(alpha - 1) + abs(beta)) == (1, 0)

    (tmp_path / "reference.txt").write_text(f"key {RIGHT.upper()}\n\n")
    np.savez(tmp_path / "logits.npz", key=logits)
    clips = recipe.Clips(tmp_path)
    decoders = (
        pyctcdecode.build_ctcdecoder(LABELS),
        buna.pyctcdecode.build_ctcdecoder(LABELS, model),
    )
    assert [clips.errors(clips.decode(one, (0.5, 1.5), ["key"])) for one in decoders] == [1, 0]


@pytest.mark.parametrize("with_model", [True, False])
def test_pyctcdecode_writes_a_boosted_name_that_no_model_knows(model, tmp_path, with_model):
    choices = [{letter: 1} for letter in "the cat near the sea sleeps"]
    choices[5] = {"a": 0.6, "u": 0.4}
    logits = frames(choices, LABELS)
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfCut\r\n\r\nthe Sea Lion\r\n")

    def decoder(**boost):
        return buna.pyctcdecode.build_ctcdecoder(LABELS, model if with_model else None, **boost)

    assert decoder().decode(logits) == "the cat near the sea sleeps"
    boosted = decoder(boost=tmp_path / "names", boost_weight=12.0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert boosted.decode_batch(pool, [logits]) == ["the cut near the sea sleeps"]
    plain, rewarded = (
        decoder(boost=boost, boost_weight=2.0).decode_beams(logits)[0][-1]
        for boost in ([], ["near the", "the sea", "sleeps well"])
    )
    assert rewarded - plain == pytest.approx(3 * 2.0, abs=1e-3)


def test_flashlight_rewards_whole_phrases_of_words_and_of_pieces(home, model, subword_model):
    pieces = sentencepiece.SentencePieceProcessor(str(home / "pieces.model"))
    tokens = [pieces.id_to_piece(i) for i in range(3, len(pieces))]
    for one, units, text in (
        (model, WORDS, RIGHT.split()),
        (subword_model, tokens, pieces.encode(RIGHT, out_type=str)),
    ):
        boost = ["Old River", "cat", "night", "at nightfall"]
        lm = buna.flashlight.LanguageModel(one, units, boost=boost, boost_weight=math.log(10))
        state, total = lm.start(False), 0
        for unit in text:
            state, score = lm.score(state, units.index(unit))
            total += score
        assert total + lm.finish(state)[1] == pytest.approx(one.score(RIGHT) + 3, abs=1e-3)
