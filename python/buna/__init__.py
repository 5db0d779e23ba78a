"""Train recurrent language models, and score text with them.

    model = buna.fit("train.txt", "exp/model", time_limit=300)
    model.score("in the beginning")

Code written for KenLM runs after `import buna as kenlm`. As there, scores are log10.
The modules buna.transformers, buna.pyctcdecode and buna.flashlight put a model into those searches.
"""

from . import _core
from ._core import Error
from ._fit import Progress, fit
from ._kenlm import ARPALoadComplain, Config, FullScoreReturn, LoadMethod, State
from ._model import Hypothesis, Model, OpenError
from ._torch import from_torch

__version__ = _core.version
LanguageModel = Model  # KenLM's other name for it

__all__ = [
    "ARPALoadComplain",
    "Config",
    "Error",
    "FullScoreReturn",
    "Hypothesis",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "OpenError",
    "Progress",
    "State",
    "fit",
    "from_torch",
]
