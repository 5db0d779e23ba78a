"""A Buna model inside Whisper's search. It needs the extra: pip install 'buna[whisper]'.

fusion = buna.transformers.LogitsProcessor("exp/model", processor, boost="names.txt")
whisper.generate(features, num_beams=5, logits_processor=[fusion])
"""

import math
import os
from typing import Any

import numpy as np
import torch
import transformers

from ._adapting import forward_model
from ._boost import Boost, Phrases
from ._flags import Path
from ._fusion import CANDIDATES, Fusion
from ._model import Model

__all__ = ["LogitsProcessor"]


def _json_of(tokenizer: Any) -> bytes:
    if tokenizer is None:
        return b""
    if isinstance(tokenizer, str | bytes | os.PathLike):
        with open(tokenizer, "rb") as file:
            return file.read()
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise TypeError("tokenizer must be a processor, a fast tokenizer or a tokenizer.json")
    return str(tokenizer.backend_tokenizer.to_str()).encode()


def _count_beams(scores: torch.Tensor) -> int:
    """At a search's first step, an utterance's beams are copies, but for rounding."""
    differs = ~torch.isclose(scores[1:], scores[:-1], atol=0.05).all(dim=1)
    return math.gcd(len(scores), *(differs.nonzero().ravel() + 1).tolist())


class LogitsProcessor(transformers.LogitsProcessor):  # type: ignore[misc]
    """For greedy and beam search in `generate`, with any batch. Give each thread its own.

    Args:
        model: A model from `buna.fit`, or its path; None to boost only.
        tokenizer: Whisper's processor or tokenizer, or its tokenizer.json. A model that was trained
            with that file as `subwords` needs none.
        weight: The model's, against Whisper's log-probabilities.
        boost: Phrases to favour: a list, or a file with one a line.
        boost_weight: The reward for each of their words, in nats.
    """

    def __init__(
        self,
        model: Model | Path | None = None,
        tokenizer: Any = None,
        *,
        weight: float | None = None,
        boost: Boost | None = None,
        boost_weight: float | None = None,
    ) -> None:
        if model is None and (boost is None or weight is not None):
            raise ValueError("give a model, or boost without a weight")
        if boost is None and boost_weight is not None:
            raise ValueError("boost_weight needs boost")
        self._fusion = Fusion(
            None if model is None else forward_model(model),
            _json_of(tokenizer),
            None if boost is None else Phrases(boost),
            weight,
            boost_weight,
        )
        self._shape: tuple[object, ...] = ()
        self._special = torch.empty(0)

    def _special_ids(self, width: int) -> torch.Tensor:
        text = np.flatnonzero(self._fusion.is_text)
        if text[-1] >= width or len(text) == width:
            raise ValueError(f"the recogniser has {width} tokens, too few for this tokenizer")
        return torch.from_numpy(np.setdiff1d(np.arange(width), text))

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self._shape != (scores.shape[1], scores.device):
            self._special = self._special_ids(scores.shape[1]).to(scores.device)
            self._shape = scores.shape[1], scores.device
        special = scores[:, self._special]
        fused = scores.detach().index_fill(1, self._special, -torch.inf)
        best, candidates = fused.topk(min(CANDIDATES, scores.shape[1] - len(self._special)))
        of_candidates, of_rest = self._fusion.changes(
            input_ids.long().contiguous().cpu().numpy(),
            candidates.cpu().numpy(),
            best.float().cpu().numpy(),
            special.detach().amax(1).float().cpu().numpy(),
            lambda: _count_beams(scores),
        )
        fused += torch.from_numpy(of_rest).to(fused)[:, None]
        fused.scatter_(1, candidates, best + torch.from_numpy(of_candidates).to(fused))
        return fused.index_copy_(1, self._special, special)
