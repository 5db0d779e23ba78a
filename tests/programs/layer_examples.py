"""The examples by which tests/nnet/layer_kinds_test.cc covers every kind of layer."""

from pathlib import Path

TEXT = (Path(__file__).resolve().parents[1] / "nnet/layer_examples.inc").read_text()
EXAMPLES = TEXT[TEXT.index("\n") : TEXT.rindex(')"')].strip().split("\n\n")


def xconfig(layers, dim=5):
    output = f"output-layer name=output dim={dim} include-log-softmax=false"
    return f"input dim={dim} name=input\n{layers}\n{output}\n"
