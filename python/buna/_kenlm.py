"""The small types of KenLM's interface."""

import enum
import functools
from dataclasses import dataclass

from . import _core


@functools.total_ordering
class State:
    """A history of words, which takes a few kilobytes however long it is.

    States are equal if their words and their `Model` are. Copies share their memory and work. A new
    one has no context, and only the methods with KenLM's names write to a state.
    """

    __slots__ = ("_history", "_length")

    def __init__(self, _history: _core.History | None = None, _length: int = 0) -> None:
        self._history = _history
        self._length = _length  # in words, with the start of the sentence

    def __hash__(self) -> int:
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, State) else NotImplemented

    def __lt__(self, other: "State") -> bool:
        return self._key() < other._key() if isinstance(other, State) else NotImplemented

    def __copy__(self) -> "State":
        return State(self._history, self._length)

    def __deepcopy__(self, memo: object = None) -> "State":
        return self.__copy__()

    def _key(self) -> tuple[int, ...]:
        return (self._history.owner, self._history.hash) if self._history and self._length else ()


@dataclass(frozen=True)
class FullScoreReturn:
    log_prob: float
    ngram_length: int
    oov: bool


class LoadMethod(enum.IntEnum):
    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(enum.IntEnum):
    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """How KenLM loads an n-gram. It is here so that code which sets it runs, and has no effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL
