"""A Buna model in flashlight-text's decoders, and so in torchaudio's ctc_decoder.

It needs the extra: pip install 'buna[flashlight]'.
"""

from collections.abc import Iterable
from typing import NamedTuple

from flashlight.lib.text.decoder import LM, LMState
from flashlight.lib.text.dictionary import Dictionary

from ._adapting import END, forward_model
from ._boost import START, Boost, Phrases
from ._flags import Path
from ._kenlm import State
from ._model import LN10, Model

__all__ = ["LanguageModel"]

_END_INDEX = -1


class _Begun(NamedTuple):
    """How far a history is into the boosted phrases."""

    state: int = START
    word: str = ""  # of pieces, which more may follow
    lent: float = 0.0  # for that word


class LanguageModel(LM):  # type: ignore[misc]
    """In place of flashlight's KenLM, whose scores are log10 too.

    `words` are what the decoder's indices stand for: its dictionary of words or, without a lexicon,
    of tokens. A subword model takes its own pieces as they are.

    `boost` is a list of phrases to favour, or a file with one a line. Each of their words gains
    `boost_weight` nats, which the decoder's `lm_weight` scales with the rest.

    Give each decoder its own, and keep a reference to it while the decoder is in use. It holds the
    states of one utterance.
    """

    def __init__(
        self,
        model: Model | Path,
        words: Dictionary | Iterable[str],
        *,
        boost: Boost | None = None,
        boost_weight: float = 6.0,
    ) -> None:
        LM.__init__(self)
        self.model = forward_model(model)
        if isinstance(words, Dictionary):
            words = map(words.get_entry, range(words.index_size()))
        self._words = [*words, END]
        ids = {token: number for number, token in enumerate(self.model.vocabulary)}
        # A word may look like a piece, so only a list with all the pieces counts as one of pieces.
        pieces = {self.model.vocabulary[number] for number in self.model.ids_of_pieces}
        is_pieces = pieces and {p for p in pieces if not p.startswith("<")} <= set(self._words)
        self._ids = [ids.get(word, 0) if is_pieces else 0 for word in self._words]
        self._is_pieces = bool(is_pieces)
        self._phrases = None if boost is None else Phrases(boost)
        self._reward = boost_weight / LN10
        self._states: dict[LMState, tuple[State, _Begun]] = {}
        self._steps: dict[tuple[LMState, int], tuple[LMState, float]] = {}

    def start(self, start_with_nothing: bool) -> LMState:
        root = LMState()
        self._states = {root: (self.model.state(bos=not start_with_nothing), _Begun())}
        self._steps = {}
        return root

    def score(self, state: LMState, usr_token_idx: int) -> tuple[LMState, float]:
        step = self._steps.get((state, usr_token_idx))
        if step is None:
            child, (history, begun) = state.child(usr_token_idx), self._states[state]
            score, history = self._advance(history, usr_token_idx)
            words, begun = self._boost(begun, self._words[usr_token_idx])
            self._states[child] = history, begun
            step = self._steps[state, usr_token_idx] = child, score + self._reward * words
        return step

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return self.score(state, _END_INDEX)

    def _advance(self, state: State, index: int) -> tuple[float, State]:
        if self._ids[index]:
            scores, states = self.model.advance([state], [self._ids[index]])
            return float(scores[0]), states[0]
        following = State()
        return self.model.BaseScore(state, self._words[index], following), following

    def _boost(self, begun: _Begun, token: str) -> tuple[float, _Begun]:
        if self._phrases is None:
            return 0.0, begun
        phrases, state, words = self._phrases.native, begun.state, 0
        if not self._is_pieces:
            words, state = phrases.advance(state, token)
            return words, _Begun(state)
        finished, _, word = (begun.word + ("▁" if token == END else token)).rpartition("▁")
        if finished:
            words, state = phrases.advance(state, finished)
        lent = phrases.foresee(state, word) if word else 0.0
        return words + lent - begun.lent, _Begun(state, word, lent)
