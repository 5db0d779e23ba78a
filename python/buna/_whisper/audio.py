"""Audio of any length, in stretches that Whisper can take."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

RATE = 16000
LONGEST = 30 * RATE
# A stretch ends in the quietest 0.3 seconds of its second half.
_FRAME, _PAUSE_FRAMES = RATE // 100, 30


class Stretch(NamedTuple):
    samples: Samples
    start: int  # in samples
    is_last: bool


def _open(path: str) -> Any:
    import av

    # No name is taken for a URL, and a playlist cannot open one.
    return av.open(f"file:{path}", container_options={"protocol_whitelist": "file"})


def stated_seconds(path: str) -> float:
    """The length that a file claims, or 0. A pipe is left unread."""
    import av

    if not os.path.isfile(path):
        return 0
    try:
        with _open(path) as container:
            return float((container.duration or 0) / av.time_base)
    except av.FFmpegError:
        return 0


def read_audio(path: str) -> Iterator[Samples]:
    """Any format that FFmpeg knows, in one channel at RATE. A bad file raises OSError."""
    import av

    resampler = av.AudioResampler("flt", "mono", RATE)
    try:
        with _open(path) as container:
            if not container.streams.audio:
                raise OSError("it has no audio")
            for frame in container.decode(audio=0):
                yield from (part.to_ndarray()[0] for part in resampler.resample(frame))
            yield from (part.to_ndarray()[0] for part in resampler.resample(None))
    except av.FFmpegError as error:
        raise OSError(f"it cannot be read as audio: {error.strerror}") from error


def _quietest_place(samples: Samples) -> int:
    half = LONGEST // 2
    energies = np.square(samples[half:LONGEST], dtype=float).reshape(-1, _FRAME).sum(axis=1)
    pauses = np.convolve(energies, np.ones(_PAUSE_FRAMES), "valid")
    return half + (int(pauses.argmin()) + _PAUSE_FRAMES // 2) * _FRAME


def stretches(blocks: Iterable[Samples]) -> Iterator[Stretch]:
    """At least one. Together they hold every sample once."""
    held: list[Samples] = [np.zeros(0, np.float32)]
    length = start = 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length > LONGEST:
            samples = np.concatenate(held)
            cut = _quietest_place(samples)
            yield Stretch(samples[:cut], start, is_last=False)
            held, length, start = [samples[cut:]], length - cut, start + cut
    yield Stretch(np.concatenate(held), start, is_last=True)
