"""PyTorch's LSTM language models as packed files. PyTorch itself is not imported."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._flags import Path
from ._model import Model

Array = NDArray[np.float32]


def _arrays(model: Any) -> dict[str, Array]:
    state = model if isinstance(model, Mapping) else model.state_dict()
    if isinstance(state.get("model"), Mapping):  # one of icefall's checkpoints
        state = state["model"]
    return {
        name: np.asarray(
            value.detach().cpu().float() if hasattr(value, "detach") else value, np.float32
        )
        for name, value in state.items()
    }


def _with_bias(weights: list[Array], biases: list[Array | None]) -> Array:
    rows = len(weights[0])
    given = [bias for bias in biases if bias is not None]
    if any(one.shape[0] != rows for one in weights) or any(one.shape != (rows,) for one in given):
        raise ValueError("the shapes of a layer's weights and biases do not agree")
    return np.column_stack([*weights, sum(given, np.zeros(rows, np.float32))])


def _take_lstm(arrays: dict[str, Array]) -> list[Array]:
    prefixes = [name.removesuffix("weight_ih_l0") for name in arrays if name.endswith("_ih_l0")]
    prefixes = [prefix for prefix in prefixes if f"{prefix}weight_hh_l0" in arrays]
    if len(prefixes) != 1:
        raise ValueError(f"the model must have one nn.LSTM, but has {len(prefixes)}")
    layers: list[Array] = []
    while (name := f"{prefixes[0]}weight_hh_l{len(layers)}") in arrays:
        rows, cells = arrays[name].shape
        if rows != 4 * cells:
            raise ValueError(f"{name} is {rows} by {cells}, not that of an LSTM without projection")
        names = [f"{prefixes[0]}%s_{part}_l{len(layers)}" for part in ("ih", "hh")]
        weights = [arrays.pop(one % "weight") for one in names]
        layers.append(_with_bias(weights, [arrays.pop(one % "bias", None) for one in names]))
    return layers


def _take_tables(arrays: dict[str, Array]) -> tuple[Array, Array]:
    """The output is the one with a bias, or else the later."""
    stems = [
        name.removesuffix("weight")
        for name, values in arrays.items()
        if name.endswith("weight") and values.ndim == 2
    ]
    if len(stems) != 2:
        found = ", ".join(f"{stem}weight" for stem in stems) or "neither"
        raise ValueError(f"the model must have one embedding and one linear layer, but has {found}")
    embedding, output = sorted(stems, key=lambda stem: f"{stem}bias" in arrays)
    return arrays.pop(f"{embedding}weight"), _with_bias(
        [arrays.pop(f"{output}weight")], [arrays.pop(f"{output}bias", None)]
    )


def _read_tokens(path: Path) -> list[str]:
    """A token a line, or lines `token id`, which may end with a decoding graph's #0, #1, ..."""
    with open(path, encoding="utf-8-sig") as lines:
        rows = [fields for line in lines if (fields := re.findall(r"\S+", line, re.ASCII))]
    if all(len(fields) == 1 for fields in rows):
        return [token for (token,) in rows]
    numbered = {int(row[1]): row[0] for row in rows if len(row) == 2 and row[1].isdecimal()}
    if sorted(numbered) != list(range(len(rows))):
        raise ValueError(
            f"{os.fsdecode(path)} has neither a token a line nor `token id` with ids 0, 1, 2, ..."
        )
    return [numbered[id_] for id_ in range(len(rows))]


def from_torch(
    model: Any,
    path: Path,
    *,
    tokens: Sequence[str] | Path | None = None,
    subwords: Path | None = None,
    start: int | None = None,
    end: int | None = None,
) -> Model:
    """Writes a PyTorch language model as a packed file with the same scores, and opens that.

    Args:
        model: A module of an embedding, an `nn.LSTM` and a linear output, with nothing between
            them but dropout; or its `state_dict()`; or a checkpoint that has that as "model".
        path: The file to write.
        tokens: The token of each id, or a file of them, such as ESPnet's or icefall's tokens.txt.
        subwords: The SentencePiece model, if tokens are pieces. Without `tokens`, its ids count.
        start: The id that begins a sentence, unless it is <sos/eos>, <s>, <sos> or the end's.
        end: The id that ends one, unless it is <sos/eos>, </s> or <eos>.
    """
    if tokens is None and subwords is None:
        raise TypeError("from_torch needs tokens=, subwords= or both")
    arrays = _arrays(model)
    layers = _take_lstm(arrays)
    embedding, output = _take_tables(arrays)
    if arrays:
        raise ValueError(f"{next(iter(arrays))} is no part of an embedding, LSTM or linear output")
    if isinstance(tokens, str | bytes | os.PathLike):
        tokens = _read_tokens(tokens)
    names = [] if tokens is None else list(tokens)
    while len(names) > len(embedding) and re.fullmatch(r"#\d+", names[-1]):
        names.pop()
    matrices = tuple(np.ascontiguousarray(one) for one in (embedding, *layers, output))
    _core.pack_lstm(
        matrices, tuple(names), os.fsencode(subwords or ""), (start, end), os.fsencode(path)
    )
    return Model(path)
