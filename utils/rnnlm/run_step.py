"""How the Python scripts beside this one hand their work to rnnlm-recipe."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def run_step(name: str) -> NoReturn:
    """Becomes that step of rnnlm-recipe, with the script's arguments."""
    script = Path(__file__).resolve().parent / "internal/step.sh"
    os.execv(script, [str(script), name, *sys.argv[1:]])
