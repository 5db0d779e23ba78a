"""What fusion does to a recogniser's scores. tests/whisper has the real Whisper."""

import json

import buna
import numpy as np
import pytest
from buna._boost import Phrases
from buna._fusion import Fusion
from buna._whisper.audio import LONGEST, RATE, stretches
from programs.tiny_transformers import START, TOKENIZER, encode

JSON = json.dumps(TOKENIZER).encode()


@pytest.fixture(scope="session")
def token_model(home, train):
    (home / "tokenizer.json").write_bytes(JSON)
    return train("tokens", epochs=8, subwords=home / "tokenizer.json")


@pytest.fixture(params=["model", "token_model"])
def fusion(request):
    return Fusion(request.getfixturevalue(request.param), JSON, None, 1.0, None)


def changes(fusion, text, candidates, scores, special=-30):
    of_candidates, of_rest = fusion.changes(
        np.array([[START, *encode(text)]]),
        np.array([candidates]),
        np.array([scores], np.float32),
        np.array([special], np.float32),
    )
    return of_candidates[0], of_rest[0]


def test_the_likelier_word_gains_and_a_shift_of_the_logits_changes_nothing(fusion):
    candidates = [encode(" the")[0], encode(" sleeps")[0]]
    gains, rest = changes(fusion, " the cat in the house", candidates, [-1, -1.5])
    assert gains[1] > gains[0] + 1 and rest <= gains.min()
    shifted, _ = changes(fusion, " the cat in the house", candidates, [19, 18.5], special=-10)
    np.testing.assert_allclose(shifted, gains, atol=1e-4)


def test_the_recogniser_alone_decides_whether_to_stop(fusion):
    draw = np.random.default_rng(0)
    for _ in range(200):
        scores = -np.sort(draw.exponential(3, 8))
        special = draw.uniform(-6, 1)
        text = " the kings on a hill rule"[: draw.integers(25)]
        gains, _ = changes(fusion, text, draw.permutation(START)[:8], scores, special)
        assert ((scores + gains).max() > special) == (scores[0] > special)


def test_a_beam_that_may_write_no_text_stays_finite(fusion):
    gains, rest = changes(fusion, " the", [1, 2], [-np.inf, -np.inf], special=-1)
    assert np.isfinite([*gains, rest]).all()


def test_a_loop_is_not_fed():
    fusion = Fusion(None, JSON, Phrases(["the"]), None, 5.0)
    candidates, scores = [encode(" cat")[0], encode(" the")[0]], [-0.1, -3]
    first, _ = changes(fusion, " the", candidates, scores)
    again, _ = changes(fusion, " the the the", candidates, scores)
    assert first[1] - first[0] == pytest.approx(5) and again[1] - again[0] < 0.5


def test_what_does_not_fit_is_refused(model, token_model):
    with pytest.raises(buna.Error, match="tokenizer is needed"):
        Fusion(model, b"", None, None, None)
    other = json.loads(JSON)
    other["model"]["vocab"] |= {
        "a": other["model"]["vocab"]["b"],
        "b": other["model"]["vocab"]["a"],
    }
    with pytest.raises(buna.Error, match="another recogniser"):
        Fusion(token_model, json.dumps(other).encode(), None, None, None)
    with pytest.raises(ValueError, match="weight"):
        Fusion(token_model, b"", None, float("nan"), None)


def test_long_audio_is_cut_at_its_pauses_and_loses_nothing():
    sound = np.random.default_rng(0).normal(size=70 * RATE).astype(np.float32)
    for second in 5, 22, 48:
        sound[second * RATE : (second + 1) * RATE] *= 0.01
    parts = list(stretches(np.array_split(sound, 333)))
    assert [(one.start // RATE, one.is_last) for one in parts] == [
        (0, False),
        (22, False),
        (48, True),
    ]
    np.testing.assert_array_equal(np.concatenate([one.samples for one in parts]), sound)
    assert [len(one.samples) for one in stretches([sound[:LONGEST]])] == [LONGEST]
    assert [len(one.samples) for one in stretches([])] == [0]


def test_the_leading_beam_of_each_utterance_gains_nothing_in_all(fusion):
    """Two utterances of two beams, which change places once."""
    draw = np.random.default_rng(0)
    words = [encode(word)[0] for word in (" the", " cat", " in", " sleeps")]
    histories, totals, gaps = np.full((4, 1), START), np.zeros(4), []
    for step in range(3):
        candidates = np.tile(draw.permutation(words), (4, 1))
        scores = np.tile(np.array([-1, -2, -3, -4], np.float32), (4, 1))
        special = np.full(4, -1e4, np.float32)
        gains, _ = fusion.changes(histories, candidates, scores, special, lambda: 2)
        best = (scores + gains).max(axis=1) + totals
        np.testing.assert_allclose(best[::2], -1, atol=1e-3)
        gaps.append(abs(best[1] - best[0]))
        parents = np.array([1, 0, 3, 2] if step == 1 else [0, 1, 2, 3])
        picks = draw.permutation(4)
        histories = np.column_stack([histories[parents], candidates[parents, picks]])
        totals = totals[parents] + gains[parents, picks]
    assert max(gaps) > 0.5
