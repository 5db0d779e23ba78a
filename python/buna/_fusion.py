"""How a model and phrases change the scores of a recogniser's likeliest tokens."""

import math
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
FOR_TOKENS = Settings(0.3, 0.5, 0.0, 0.0, -8.0, 2.0)
FOR_WORDS = Settings(0.3, 0.5, 0.0, 8.0, -8.0, 2.0)
# Only so many of a beam's tokens are judged, and none that is so many nats behind its best.
CANDIDATES, WINDOW = 32, 12.0
KEPT = 0.5
ROOM = 0.5


def _repeats(histories: Ids, candidates: Ids) -> NDArray[np.bool_]:
    """Whether each has followed its beam's last two tokens before."""
    if histories.shape[1] < 3:
        return np.zeros(candidates.shape, bool)
    again = (histories[:, :-2] == histories[:, -2:-1]) & (histories[:, 1:-1] == histories[:, -1:])
    if not again.any():
        return np.zeros(candidates.shape, bool)
    followers = np.where(again, histories[:, 2:], -2)
    return np.asarray((followers[:, None, :] == candidates[:, :, None]).any(axis=2))


class Fusion:
    def __init__(
        self,
        model: Model | None,
        tokenizer: bytes,
        phrases: Phrases | None,
        weight: float | None,
        boost_weight: float | None,
    ) -> None:
        settings = FOR_TOKENS if model is None or model._native.has_tokens else FOR_WORDS
        for name, value in ("weight", weight), ("boost_weight", boost_weight):
            if value is not None and not 0 <= value < math.inf:
                raise ValueError(f"{name} must be a number from 0 up, not {value}")
        self.settings = settings._replace(
            weight=settings.weight if weight is None else weight,
            boost_weight=settings.boost_weight if boost_weight is None else boost_weight,
        )
        self._native = _core.Fusion(
            model._native if model else None,
            tokenizer,
            phrases.native if phrases else None,
            self.settings,
        )
        self.is_text = np.frombuffer(self._native.text_mask(), bool)

    def changes(
        self, histories: Ids, candidates: Ids, scores: Scores, best_special: Scores
    ) -> tuple[Scores, Scores]:
        """What to add to each beam's candidates, and to all its other tokens of text.

        `candidates` are tokens of text, best first, and `best_special` is the beam's highest score
        of any other token. Scores may be log-probabilities or logits.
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
        gains = np.where(_repeats(histories, candidates), np.minimum(gains, mean), gains)
        rest = np.min(gains, axis=1, where=judged, initial=np.inf)
        gains = np.where(judged, gains, rest[:, None])

        # The best text moves only part of the way to or from the best special token. So the
        # recogniser alone decides whether to stop or to write a time.
        rise = (behind + gains).max(axis=1)
        room = ROOM * np.maximum(best - best_special, 0)
        shift = np.clip(KEPT * rise, -room, room) - rise
        return gains + shift[:, None], rest + shift
