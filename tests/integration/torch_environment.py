"""An environment with PyTorch and transformers, which is kept between runs."""

import subprocess

from conftest import ROOT

PINS = [
    "av==18.1.1",
    "huggingface-hub==2.8.0",
    "pytest==9.2.0",
    "tokenizers==0.23.3",
    "transformers==5.27.1",
]


def torch_python():
    env = ROOT / "build/transformers-env"
    if not env.exists():
        packages = ["python=3.11", "pytorch-cpu=2.13", "pip"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", env, "-c", "conda-forge", *packages], check=True
        )
    subprocess.run([env / "bin/python", "-m", "pip", "install", "-q", *PINS], check=True)
    return env / "bin/python"
