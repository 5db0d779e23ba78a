"""What the decoders' adapters share."""

from ._flags import Path
from ._model import Model

END = "</s>"


def forward_model(model: Model | Path) -> Model:
    """A decoder asks for one word at a time, so a path is opened with self-normalised scores.

    Merging hypotheses on their last two words is faster than on four, and makes no more errors.
    """
    opened = model if isinstance(model, Model) else Model(model, normalize=False, order=3)
    if opened.reversed:
        raise ValueError(f"{opened} was trained with --reverse, but a decoder reads forward")
    if opened.pretrained:
        raise ValueError(f"{opened} is pretrained; give it the decoder's lists, by rescore_lists")
    return opened
