"""Keyword arguments as the programs' options."""

import os
from collections.abc import Mapping, Sequence

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Value = bool | int | float | Path | Sequence[int | float | Path] | None


def _spelling(value: object) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, Sequence):
        return b",".join(map(_spelling, value))
    return str(value).lower().encode()


def flags(options: Mapping[str, Value]) -> tuple[bytes, ...]:
    return tuple(
        b"--%s=%s" % (name.encode(), _spelling(value))
        for name, value in options.items()
        if value is not None
    )
