"""A Buna model in flashlight-text's decoders, and so in torchaudio's ctc_decoder.

It needs the extra: pip install 'buna[flashlight]'.
"""

from collections.abc import Iterable

from flashlight.lib.text.decoder import LM, LMState
from flashlight.lib.text.dictionary import Dictionary

from ._adapting import END, forward_model
from ._flags import Path
from ._kenlm import State
from ._model import Model

__all__ = ["LanguageModel"]

_END_INDEX = -1


class LanguageModel(LM):  # type: ignore[misc]
    """In place of flashlight's KenLM, whose scores are log10 too.

    `words` are what the decoder's indices stand for: its dictionary of words or, without a lexicon,
    of tokens. A subword model takes its own pieces as they are.

    Give each decoder its own, and keep a reference to it while the decoder is in use. It holds the
    states of one utterance.
    """

    def __init__(self, model: Model | Path, words: Dictionary | Iterable[str]) -> None:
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
        self._states: dict[LMState, State] = {}
        self._steps: dict[tuple[LMState, int], tuple[LMState, float]] = {}

    def start(self, start_with_nothing: bool) -> LMState:
        root = LMState()
        self._states, self._steps = {root: self.model.state(bos=not start_with_nothing)}, {}
        return root

    def score(self, state: LMState, usr_token_idx: int) -> tuple[LMState, float]:
        step = self._steps.get((state, usr_token_idx))
        if step is None:
            child = state.child(usr_token_idx)
            score, self._states[child] = self._advance(self._states[state], usr_token_idx)
            step = self._steps[state, usr_token_idx] = child, score
        return step

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return self.score(state, _END_INDEX)

    def _advance(self, state: State, index: int) -> tuple[float, State]:
        if self._ids[index]:
            scores, states = self.model.advance([state], [self._ids[index]])
            return float(scores[0]), states[0]
        following = State()
        return self.model.BaseScore(state, self._words[index], following), following
