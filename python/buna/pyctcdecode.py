"""A Buna model in pyctcdecode's beam search. It needs the extra: pip install 'buna[pyctcdecode]'.

decoder = buna.pyctcdecode.build_ctcdecoder(labels, "exp/model", alpha=0.5, beta=1.5)
text = decoder.decode(logits)
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyctcdecode import Alphabet, BeamSearchDecoderCTC, constants
from pyctcdecode.alphabet import verify_alphabet_coverage
from pyctcdecode.language_model import AbstractLanguageModel

from ._adapting import END, forward_model
from ._boost import START, Boost, Phrases
from ._flags import Path
from ._kenlm import State
from ._model import LN10, Model

__all__ = ["Boosted", "LanguageModel", "build_ctcdecoder"]

DEFAULT_BOOST_WEIGHT = 4.0  # egs/ctc/RESULTS.md shows its effect

# An exact score needs a product with the whole vocabulary, which costs the same for this many
# states as for one.
_FREE_BATCH = 16


def _case_of(words: Iterable[str]) -> Callable[[str], str]:
    """What puts a word in the case of these, if they have only one."""
    letters = "".join(word for word in words if not word.startswith(("<", "[")))
    return str.lower if letters.islower() else str.upper if letters.isupper() else str


class _Node:
    """A state as the decoder holds it."""

    __slots__ = ("computed", "state", "unknown")

    def __init__(self, state: State) -> None:
        self.state = state
        self.computed = False
        self.unknown: tuple[float, _Node] | None = None  # which all misspellings share


class LanguageModel(AbstractLanguageModel):  # type: ignore[misc]
    """In place of pyctcdecode's LanguageModel, with the same weights in the same units.

    `unigrams` are the words to expect: the decoder is steered away from others by
    `unk_score_offset`. By default they are the model's words; for a subword model, any word.
    """

    def __init__(
        self,
        kenlm_model: Model | Path,
        unigrams: Iterable[str] | None = None,
        alpha: float = constants.DEFAULT_ALPHA,
        beta: float = constants.DEFAULT_BETA,
        unk_score_offset: float = constants.DEFAULT_UNK_LOGP_OFFSET,
        score_boundary: bool = constants.DEFAULT_SCORE_LM_BOUNDARY,
    ) -> None:
        self.model = forward_model(kenlm_model)
        self.fold = _case_of(self.model.vocabulary)
        self.alpha, self.beta = alpha, beta
        self.unk_score_offset, self.score_boundary = unk_score_offset, score_boundary
        self._spells_words = len(self.model.ids_of_pieces) > 0
        if unigrams is None and not self._spells_words:
            unigrams = (word for word in self.model.vocabulary if not word.startswith("<"))
        self._list(filter(self.model.__contains__, set(map(self._spelt, unigrams or ()))))
        self._newest: deque[_Node] = deque(maxlen=_FREE_BATCH - 1)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_newest": deque(maxlen=self._newest.maxlen)}

    def _spelt(self, word: str) -> str:
        return word if word.startswith(("<", "[")) else self.fold(word)

    def _list(self, words: Iterable[str]) -> None:
        self._listed = frozenset(words)
        self.unigrams = sorted(self._listed)
        self._beginnings = frozenset(
            word[:length] for word in self.unigrams for length in range(len(word) + 1)
        )

    def expect(self, words: Iterable[str]) -> None:
        """Stops steering the decoder away from these, though the model may not know them."""
        if self.unigrams:
            self._list(self._listed.union(map(self._spelt, words)))

    def reset_params(self, **params: Any) -> None:
        for name in ("alpha", "beta", "unk_score_offset", "score_boundary"):
            if params.get(name) is not None:
                setattr(self, name, params[name])

    @property
    def order(self) -> int:
        return self.model.order

    def get_start_state(self) -> object:
        return _Node(self.model.state(bos=self.score_boundary))

    def score_partial_token(self, partial_token: str) -> float:
        if not self.unigrams or self._spelt(partial_token) in self._beginnings:
            return 0.0
        return float(self.unk_score_offset * max(1, len(partial_token) / constants.AVG_TOKEN_LEN))

    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> tuple[float, object]:
        # The last word is empty if the speech ends with a space.
        score, node = self._step(prev_state, self._spelt(word)) if word else (0.0, prev_state)
        if is_last_word and self.score_boundary:
            score += self._successor(node, END)[0]
        return self.alpha * LN10 * score + (self.beta if word else 0.0), node

    def _step(self, node: _Node, word: str) -> tuple[float, _Node]:
        if word in self._listed or (not self.unigrams and word in self.model):
            score, following = self._successor(node, word)
            self._newest.append(following)
            return score, following
        if self._spells_words or word in self.model:
            score, following = self._successor(node, word)
        else:
            score, following = node.unknown = node.unknown or self._successor(node, word)
        return score + self.unk_score_offset, following

    def _successor(self, node: _Node, word: str) -> tuple[float, _Node]:
        if not node.computed and self.model.normalized:
            # The decoder will soon go on from some of the newest states.
            batch = [node, *(other for other in tuple(self._newest) if not other.computed)]
            self.model.advance([each.state for each in batch], [END] * len(batch))
            for each in batch:
                each.computed = True
        following = State()
        return self.model.BaseScore(node.state, word, following), _Node(following)


class Boosted(AbstractLanguageModel):  # type: ignore[misc]
    """Adds `weight` nats for each word of a phrase to the scores of a language model, or of none.

    `boost` is a list of phrases, or a file with one a line.
    """

    def __init__(
        self, language_model: Any, boost: Boost, weight: float = DEFAULT_BOOST_WEIGHT
    ) -> None:
        self.language_model, self.weight = language_model, weight
        self._phrases = Phrases(boost)
        if isinstance(language_model, LanguageModel):
            language_model.expect(self._phrases.words())

    def reset_params(self, **params: Any) -> None:
        if self.language_model:
            self.language_model.reset_params(**params)

    @property
    def order(self) -> int:
        return int(self.language_model.order if self.language_model else 5)

    def get_start_state(self) -> object:
        return self.language_model and self.language_model.get_start_state(), START

    def score_partial_token(self, partial_token: str) -> float:
        score = self.weight * self._phrases.native.foresee(START, partial_token)
        if self.language_model:
            score += self.language_model.score_partial_token(partial_token)
        return score

    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> tuple[float, object]:
        score, (inner, begun) = 0.0, prev_state
        if self.language_model:
            score, inner = self.language_model.score(inner, word, is_last_word)
        words, begun = self._phrases.native.advance(begun, word)
        return score + self.weight * words, (inner, begun)


def build_ctcdecoder(
    labels: Sequence[str],
    kenlm_model_path: Model | Path | None = None,
    unigrams: Iterable[str] | None = None,
    alpha: float = constants.DEFAULT_ALPHA,
    beta: float = constants.DEFAULT_BETA,
    unk_score_offset: float = constants.DEFAULT_UNK_LOGP_OFFSET,
    lm_score_boundary: bool = constants.DEFAULT_SCORE_LM_BOUNDARY,
    *,
    boost: Boost | None = None,
    boost_weight: float = DEFAULT_BOOST_WEIGHT,
) -> BeamSearchDecoderCTC:
    """pyctcdecode.build_ctcdecoder, with a Buna model in place of KenLM's, and phrases to boost."""
    alphabet = Alphabet.build_alphabet(list(labels))
    language_model = None
    if kenlm_model_path is not None:
        language_model = LanguageModel(
            kenlm_model_path, unigrams, alpha, beta, unk_score_offset, lm_score_boundary
        )
    if language_model and language_model.unigrams:
        folded = Alphabet(
            [language_model.fold(label) for label in alphabet.labels], alphabet.is_bpe
        )
        verify_alphabet_coverage(folded, language_model.unigrams)
    if boost is not None:
        return BeamSearchDecoderCTC(alphabet, Boosted(language_model, boost, boost_weight))
    return BeamSearchDecoderCTC(alphabet, language_model)
