"""How the Python scripts beside this one hand their work to rnnlm-recipe."""

import os
import sys


def run_step(name: str) -> None:
    """Becomes that step of rnnlm-recipe, with the script's arguments."""
    script = os.path.join(os.path.dirname(os.path.realpath(__file__)), "internal/step.sh")
    os.execv(script, [script, name, *sys.argv[1:]])
