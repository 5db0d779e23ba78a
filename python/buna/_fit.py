import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _core
from ._flags import Path, Value, flags
from ._model import Model


@dataclass(frozen=True)
class Progress:
    """Where training stands after a step. Later versions may add fields."""

    step: int
    epochs: float
    seconds: float
    fraction: float  # of the epochs or the time limit
    words_per_second: float
    train_perplexity: float | None  # the latest of each
    dev_perplexity: float | None


def fit(
    texts: Path | Iterable[Path],
    directory: Path,
    *,
    progress: bool | Callable[[Progress], object] = True,
    **options: Value,
) -> Model:
    """Trains a model on one or more text files into `directory`, and opens it.

    `options` are those of `rnnlm-fit --help`, as in `dev="dev.txt", time_limit=300`.

    `progress` says whether to draw a bar, or is a function to be told of every step. It is called
    on this thread, and training does not wait for it. If it raises, or on Ctrl-C, training stops
    with a checkpoint and the exception goes on; `resume=True` then continues the run.
    """
    paths = [texts] if isinstance(texts, str | bytes | os.PathLike) else list(texts)
    if not paths:
        raise ValueError("there is no text to train on")

    def report(*fields: Any) -> None:
        if callable(progress):
            progress(Progress(*fields))

    names = tuple(map(os.fsencode, paths))
    _core.fit(names, os.fsencode(directory), flags(options), progress is True, report)
    return Model(directory, num_threads=int(str(options.get("num_threads") or 0)))
