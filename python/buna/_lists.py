"""N-best lists and their options, in the forms that rnnlm-rescore takes."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._flags import Value, flags


def _hypothesis(given: Any) -> Any:
    if isinstance(given, Mapping):
        return dict(given)
    if isinstance(given, str):
        return {"text": given}
    text, score = given
    return {"text": text, "score": score}


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's numbers and arrays, as Python's."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a list cannot hold a {type(value).__name__}, which JSON lacks")
    return value.tolist()


def json_of_list(given: Any, index: int) -> str:
    """A list without an id is named by its index."""
    if isinstance(given, str | bytes):
        raise TypeError(f"the list at index {index} is a single text")
    whole = dict(given) if isinstance(given, Mapping) else {"id": index, "hypotheses": given}
    whole.setdefault("id", index)
    if isinstance(whole.get("hypotheses", ""), str | bytes):
        raise TypeError(f"the list at index {index} needs a list of hypotheses")
    whole["hypotheses"] = [_hypothesis(one) for one in whole["hypotheses"]]
    return json.dumps(whole, default=_plain, allow_nan=False)


def list_flags(options: Mapping[str, Value]) -> tuple[bytes, ...]:
    """A sequence repeats its option."""
    result: list[bytes] = []
    for name, value in options.items():
        if isinstance(value, Sequence) and not isinstance(value, str | bytes | os.PathLike):
            result += (flag for item in value for flag in flags({name: item}))
        else:
            result += flags({name: value})
    return tuple(result)
