"""Phrases to favour, for the decoders' adapters."""

import os
from collections.abc import Iterable

from . import _core
from ._flags import Path

Boost = Path | Iterable[str]
START = 0


class Phrases:
    """Those of a file, as for `rnnlm-rescore --boost`, or of a list. It pickles as the phrases."""

    def __init__(self, boost: Boost) -> None:
        if isinstance(boost, str | bytes | os.PathLike):
            self._lines = tuple(_core.read_phrases(os.fsencode(boost)))
        else:
            self._lines = tuple(line for line in boost if line.strip())
        self.count = len(self._lines)
        self.native = _core.Phrases(self._lines)

    def __reduce__(self) -> tuple[type["Phrases"], tuple[tuple[str, ...]]]:
        return Phrases, (self._lines,)

    def words(self) -> set[str]:
        """Those that can be part of a phrase, in lower case."""
        words = {word for line in self._lines for word in _core.phrase_form(line).split()}
        return words | {f"{word}'s" for word in words}
