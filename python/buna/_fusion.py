"""How a model and phrases change the scores of a recogniser's likeliest tokens."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._boost import Phrases
from ._model import Model

Ids = NDArray[np.int64]
Scores = NDArray[np.float32]


class Settings(NamedTuple):
    """The fields of src/rescore/fusion's FusionWeights, in their order."""

    weight: float
    prior_share: float
    prior_per_word: float
    unknown_penalty: float
    least_judgement: float
    boost_weight: float


# egs/whisper/RESULTS.md says how these were chosen.
DEFAULTS = Settings(0.18, 0.75, 2.4, 7.0, -5.0, 2.0)
# Only so many of a beam's tokens are judged, and none that is so many nats behind its best.
CANDIDATES, WINDOW = 32, 10.0
# A repeat gains no more than a judgement of this.
REPEAT_JUDGEMENT = -5.0
# The share of its lead over the best special token by which the best text may move.
ROOM = 0.9


def _boost_weight_for(phrases: Phrases | None) -> float:
    """Each phrase of a short list is likelier to be said: twice the default for ten or fewer."""
    count = phrases.count if phrases else 0
    return DEFAULTS.boost_weight * min(max(3 - math.log10(max(count, 1)), 1), 2)


def _repeats(histories: Ids, candidates: Ids) -> NDArray[np.bool_]:
    """Whether each has followed its beam's last two tokens before."""
    if histories.shape[1] < 3:
        return np.zeros(candidates.shape, bool)
    again = (histories[:, :-2] == histories[:, -2:-1]) & (histories[:, 1:-1] == histories[:, -1:])
    if not again.any():
        return np.zeros(candidates.shape, bool)
    followers = np.where(again, histories[:, 2:], -2)
    return np.asarray((followers[:, None, :] == candidates[:, :, None]).any(axis=2))


class _Step(NamedTuple):
    """What each beam of a search will have gained in all, by its next token."""

    width: int  # the beams of one utterance, which are neighbours, best first
    histories: Ids
    candidates: Ids
    with_candidate: Scores
    with_other_text: Scores
    with_special: Scores

    def totals_of(self, histories: Ids, is_text: NDArray[np.bool_]) -> Scores | None:
        """None unless these go on from this step."""
        rows, length = self.histories.shape
        if histories.shape != (rows, length + 1):
            return None
        before = self.histories.reshape(-1, 1, self.width, length)
        extends = (histories[:, :-1].reshape(-1, self.width, 1, length) == before).all(axis=3)
        if not extends.any(axis=2).all():
            return None
        parents = extends.argmax(axis=2).ravel() + np.arange(rows) // self.width * self.width
        tokens = histories[:, -1]
        wrote_text = (tokens < len(is_text)) & is_text.take(tokens, mode="clip")
        other = np.where(wrote_text, self.with_other_text[parents], self.with_special[parents])
        chosen = self.candidates[parents] == tokens[:, None]
        own = self.with_candidate[parents, chosen.argmax(axis=1)]
        return np.where(wrote_text & chosen.any(axis=1), own, other)


class Fusion:
    def __init__(
        self,
        model: Model | None,
        tokenizer: bytes,
        phrases: Phrases | None,
        weight: float | None,
        boost_weight: float | None,
    ) -> None:
        for name, value in ("weight", weight), ("boost_weight", boost_weight):
            if value is not None and not 0 <= value < math.inf:
                raise ValueError(f"{name} must be a number from 0 up, not {value}")
        self.settings = DEFAULTS._replace(
            weight=(DEFAULTS.weight if model else 0) if weight is None else weight,
            boost_weight=_boost_weight_for(phrases) if boost_weight is None else boost_weight,
        )
        self._native = _core.Fusion(
            model._native if model else None,
            tokenizer,
            phrases.native if phrases else None,
            self.settings,
        )
        self.is_text = np.frombuffer(self._native.text_mask(), bool)
        self._last: _Step | None = None

    def changes(
        self,
        histories: Ids,
        candidates: Ids,
        scores: Scores,
        best_special: Scores,
        count_beams: Callable[[], int] = lambda: 1,
    ) -> tuple[Scores, Scores]:
        """What to add to each beam's candidates, and to all its other tokens of text.

        `candidates` are tokens of text, best first, and `best_special` is the beam's highest score
        of any other token. Scores may be log-probabilities or logits. `count_beams` is asked how
        many beams an utterance has, when a search begins.
        """
        is_open = np.isfinite(scores[:, 0])
        best = np.where(is_open, scores[:, 0], 0)
        behind = scores - best[:, None]
        judged = behind > -WINDOW
        gains = np.empty(scores.shape, np.float32)
        self._native.judge(histories, np.where(judged, candidates, -1), gains)

        judged[:, 0] = True
        behind[:, 0] = 0
        shares = np.exp(behind, where=judged, out=np.zeros_like(behind))
        mean = (shares * gains).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
        # A model expects more of what it has just read, and would feed a loop.
        repeats = _repeats(histories, candidates)
        gains = np.where(repeats, np.minimum(gains, mean), gains)
        rest = np.min(gains, axis=1, where=judged, initial=np.inf)
        gains = np.where(judged, gains, rest[:, None])

        rise = (behind + gains).max(axis=1)
        most = np.where(repeats[:, 0], self.settings.weight * REPEAT_JUDGEMENT, np.inf)
        wanted = np.minimum(rise, most)

        # Finished texts are ranked by their mean scores. Gains that all beams share would reward
        # running on, and shared losses stopping short. So the leading beam's total is kept at 0.
        last = self._last
        totals = last.totals_of(histories, self.is_text) if last else None
        width = last.width if last and totals is not None else count_beams()
        if totals is None:
            totals = np.zeros_like(rise)
        wanted -= (totals + wanted)[::width].repeat(width)

        # The best text moves only part of the way to or from the best special token. So the
        # recogniser alone decides whether to stop or to write a time.
        room = np.where(is_open, ROOM * np.maximum(best - best_special, 0), 0)
        shift = np.clip(wanted, -room, room) - rise
        gains, rest = gains + shift[:, None], rest + shift
        self._last = _Step(
            width, histories.copy(), candidates, totals[:, None] + gains, totals + rest, totals
        )
        return gains, rest
