"""Pretrained models by their names on the Hugging Face hub."""

import os
import re
from typing import TypeVar

from . import _core

_Name = TypeVar("_Name")
_FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]


def local_path(name: _Name) -> _Name | str:
    """Downloads `owner/model`, unless it has been before. Anything else is a path already.

    So is a name whose `owner` is a folder here, so that a mistyped path is not sent to the hub.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
        return name
    if os.path.lexists(os.path.dirname(name)):
        return name
    missing = f"the model {name} does not exist here"
    try:
        import huggingface_hub
    except ImportError:
        raise _core.Error(f"{missing}. For a hub's name, pip install 'buna[hub]'") from None
    try:
        return str(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise _core.Error(f"{missing}, and cannot be had from the hub: {error}") from error
