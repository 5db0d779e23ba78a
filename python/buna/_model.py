import functools
import json
import math
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._flags import Path, Value, flags
from ._hub import local_path
from ._kenlm import Config, FullScoreReturn, State
from ._lists import json_of_list, list_flags

LN10 = math.log(10)
Text = str | bytes


class OpenError(_core.Error, OSError):
    """A model could not be opened."""


class Hypothesis(NamedTuple):
    text: str
    score: float  # the combined one, a natural logarithm
    lm_score: float  # Model.score(text)
    position: int  # in the list that was given


def _split(text: Text) -> list[bytes]:
    """Only ASCII white space separates words."""
    return (text.encode() if isinstance(text, str) else text).removeprefix(b"\xef\xbb\xbf").split()


def _many(items: Iterable[Any], name: str) -> tuple[Any, ...]:
    if isinstance(items, Text):
        raise TypeError(f"{name} must be a list, not a single {type(items).__name__}")
    return tuple(items)


class Model:
    """A trained model. Its scores are log10. Threads may share it, and it pickles as its path.

    Args:
        path: A directory from `fit`, a finished Kaldi RNNLM directory, a packed file, a
            Hugging Face folder, or a name on that hub, such as "openai-community/gpt2".
        config: Accepted for KenLM's sake.
        normalize: False trusts the model to normalise itself: nearly exact, and much faster.
        num_threads: For batches. 0 means OMP_NUM_THREADS, else all cores.
        use_gpu: True, False, "optional" or "wait".
        order: The model sees the whole history. Decoders read this as how many words must agree
            before they may merge hypotheses.
        prompt: A file of text that a pretrained model reads before each sentence.
    """

    def __init__(
        self,
        path: Path,
        config: Config | None = None,
        *,
        normalize: bool = True,
        num_threads: int = 0,
        use_gpu: bool | str = False,
        order: int = 5,
        prompt: Path | None = None,
    ) -> None:
        try:
            self.path = os.path.abspath(os.fsencode(local_path(path)))
        except _core.Error as error:
            raise OpenError(str(error)) from error.__cause__
        self.order = order
        self._normalized = normalize
        self._flags = flags(
            {"normalize-probs": normalize, "num-threads": num_threads, "use-gpu": use_gpu or "no"}
            | {"prompt": None if prompt is None else os.path.abspath(prompt)}
        )
        self._open()

    def _open(self) -> None:
        try:
            self._native = _core.Model(self.path, self._flags)
        except _core.Error as error:
            raise OpenError(str(error)) from None
        self._list_rescorer = _core.ListRescorer()

    def __getstate__(self) -> dict[str, object]:
        rebuilt = ("_native", "_list_rescorer", "vocabulary")
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._open()

    def __repr__(self) -> str:
        return f"<Model from {os.fsdecode(os.path.basename(self.path))}>"

    # The vocabulary

    @functools.cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """The words, or a subword model's pieces, by id. Id 0 is never a word."""
        return tuple(token.decode(errors="surrogateescape") for token in self._native.tokens())

    @property
    def ids_of_pieces(self) -> NDArray[np.int32]:
        """The id for each SentencePiece id, or 0 if text never has it. Empty for a word model."""
        return np.array(self._native.ids_of_pieces(), np.int32)

    @property
    def normalized(self) -> bool:
        return self._normalized

    @property
    def reversed(self) -> bool:
        """Whether states must be given a sentence from its last word. Text is always in order."""
        return self._native.reversed

    @property
    def pretrained(self) -> bool:
        """Whether it comes from Hugging Face, and so takes text as typed and scores no end."""
        return self._native.pretrained

    def __contains__(self, word: Text) -> bool:
        return self._native.spell(word)[1]

    def spell(self, word: Text) -> list[int]:
        """The word's id, or its pieces' ids in the order in which the model reads them."""
        return self._native.spell(word)[0]

    # Sentences

    def score(self, sentence: Text, bos: bool = True, eos: bool = True) -> float:
        """The sentence's log10 probability. With `bos` false, it may begin in mid-sentence. With
        `eos` false, its end is not scored."""
        return float(self.score_batch((sentence,), bos, eos)[0])

    def score_batch(
        self, sentences: Iterable[Text], bos: bool = True, eos: bool = True
    ) -> NDArray[np.float64]:
        """`score` for each, at many times the speed."""
        texts = _many(sentences, "sentences")
        scores = np.empty(len(texts))
        self._native.score_batch(texts, bool(bos), bool(eos), scores)
        return scores / LN10

    def perplexity(self, sentence: Text) -> float:
        """For each word and the end, also in a subword model."""
        terms = [score for score, _ in self._native.word_scores(sentence, True, True)]
        return math.exp(-sum(terms) / max(len(terms), 1))

    def full_scores(
        self, sentence: Text, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """For each word and the end: its score, the length of the n-gram that it ends (at most
        `order`), and whether it is unknown."""
        terms = self._native.word_scores(sentence, bool(bos), bool(eos))
        for length, (score, unknown) in enumerate(terms, 2 if bos else 1):
            yield score / LN10, min(length, self.order), unknown

    def rescore(
        self,
        hypotheses: Iterable[str],
        scores: Iterable[float],
        weight: float = 0.5,
        word_bonus: float = 0.0,
    ) -> list[Hypothesis]:
        """Sorts an n-best list, best first, by `scores + weight * ln P + word_bonus * words`.

        `scores` are the recogniser's, as natural logarithms: higher is better.
        """
        texts, given = _many(hypotheses, "hypotheses"), [float(score) for score in scores]
        if len(texts) != len(given):
            raise ValueError(f"there are {len(texts)} hypotheses, but {len(given)} scores")
        ranked = []
        for position, lm_score in enumerate(self.score_batch(texts).tolist()):
            text = texts[position]
            score = given[position] + weight * LN10 * lm_score + word_bonus * len(_split(text))
            if math.isnan(score):
                raise ValueError(f"the score of hypothesis {position} is not a number")
            ranked.append(Hypothesis(text, score, lm_score, position))
        return sorted(ranked, key=lambda hypothesis: -hypothesis.score)

    def rescore_lists(
        self, lists: Iterable[Any], config: Path | None = None, **options: Value
    ) -> list[dict[str, Any]]:
        """Does what `rnnlm-rescore --input=jsonl --output=jsonl` does, and returns its objects.

        Args:
            lists: Each is `{"id": ..., "hypotheses": [...]}`, or the hypotheses alone. One of those
                is `{"text": ..., "score": ...}`, a pair `(text, score)`, or a text whose position
                counts. Default weights come from the lists, so give many at once.
            config: A file from `rnnlm-rescore --tune --write-config`.
            options: The program's weights and further models, with `_` for `-`.
        """
        objects = tuple(json_of_list(one, i) for i, one in enumerate(_many(lists, "lists")))
        added = options.get("add_model")
        if isinstance(added, str | list | tuple):
            options["add_model"] = [*map(local_path, [added] if isinstance(added, str) else added)]
        given = list_flags({"config": config, **options})
        return [
            json.loads(line) for line in self._list_rescorer.rescore(self._native, objects, given)
        ]

    # States

    def state(self, words: Text = "", bos: bool = True) -> State:
        """The state after the start of a sentence, or after no context, and then `words`."""
        start = self._native.sentence_start if bos else self._native.no_context
        split = tuple(_split(words))
        return State(self._native.state_after(start, split), len(split) + bool(bos))

    def advance(
        self, states: Iterable[State], words: Iterable[Text] | Iterable[SupportsIndex]
    ) -> tuple[NDArray[np.float32], list[State]]:
        """The score of each word or id after its state, and the states that follow."""
        states, tokens = tuple(states), _many(words, "words")
        histories = tuple(map(self._history, states))
        if len(histories) != len(tokens):
            raise ValueError(f"there are {len(histories)} states, but {len(tokens)} words")
        spelt = tokens and isinstance(tokens[0], Text)
        advance = self._native.advance_words if spelt else self._native.advance_ids
        scores = np.empty(len(tokens), np.float32)
        following = advance(histories, tokens, scores)
        scores /= LN10
        return scores, [
            State(new, old._length + 1) for old, new in zip(states, following, strict=True)
        ]

    def next_scores(self, states: State | Iterable[State]) -> NDArray[np.float32]:
        """The exact score of every id after a state, or a row of them for each of several."""
        if isinstance(states, State):
            return self.next_scores([states]).reshape(-1)
        histories = tuple(map(self._history, states))
        scores = np.empty((len(histories), self._native.size), np.float32)
        self._native.distributions(histories, scores)
        scores /= LN10
        return scores

    def BeginSentenceWrite(self, state: State) -> None:
        state._history, state._length = self._native.sentence_start, 1

    def NullContextWrite(self, state: State) -> None:
        state._history, state._length = self._native.no_context, 0

    def BaseScore(self, in_state: State, word: Text, out_state: State) -> float:
        """The word's score after `in_state`. Writes the state that follows to `out_state`."""
        score, out_state._history = self._native.score_word(self._history(in_state), word)
        out_state._length = in_state._length + 1
        return score / LN10

    def BaseFullScore(self, in_state: State, word: Text, out_state: State) -> FullScoreReturn:
        length = min(in_state._length + 1, self.order)
        return FullScoreReturn(self.BaseScore(in_state, word, out_state), length, word not in self)

    def _history(self, state: State) -> _core.History:
        return state._history or self._native.no_context
