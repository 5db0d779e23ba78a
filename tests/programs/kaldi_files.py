"""Kaldi's matrices and raw models as numpy arrays."""

import re
import shlex
import struct
from pathlib import Path

import numpy as np

STATISTICS = (
    "ValueAvg|DerivAvg|OderivRms|SelfRepairProb|Count|OderivCount|NumDims\\w+|NumElements\\w+"
    "|NumZeroingBoundaries"
)


def parse_matrix(text):
    """The numbers between the first pair of brackets, a row for each line."""
    lines = text[text.index("[") + 1 : text.index("]")].splitlines()
    return np.array([line.split() for line in lines if line.strip()], dtype=np.float64)


def read_matrix(path):
    """A text or uncompressed binary matrix, in double precision."""
    data = Path(path).read_bytes()
    if not data.startswith(b"\0B"):
        return parse_matrix(data.decode())
    token, rows, cols = struct.unpack_from("<3sxixi", data, 2)
    element = {b"FM ": "<f4", b"DM ": "<f8"}[token]
    return np.frombuffer(data, element, offset=15).reshape(rows, cols).astype(np.float64)


def write_matrix(path, matrix):
    """In binary form and single precision."""
    matrix = np.asarray(matrix, dtype="<f4")
    header = struct.pack("<5sbibi", b"\0BFM ", 4, matrix.shape[0], 4, matrix.shape[1])
    Path(path).write_bytes(header + matrix.tobytes())


def model_text(buna, path):
    """The text form of a raw model. `path` is absolute, or within the folder of the shell."""
    return buna(f"rnnlm-copy --binary=false {shlex.quote(str(path))} -").stdout


def parse_parameters(text):
    """The trainable parameters in a model's text by component name, any bias as last column."""
    parameters = {}
    for component in text.split("<ComponentName>")[1:]:
        blocks = dict(re.findall(r"<(\w*Params)>\s*(\[[^]]*])", component))
        name = component.split(maxsplit=1)[0]
        if "BiasParams" in blocks:
            weights, bias = parse_matrix(blocks["LinearParams"]), parse_matrix(blocks["BiasParams"])
            parameters[name] = np.hstack([weights, bias.T])
        elif blocks:
            parameters[name] = parse_matrix(blocks["Params"])
    return parameters


def read_parameters(buna, path):
    """parse_parameters() of a raw model, to seven digits."""
    return parse_parameters(model_text(buna, path))


def without_statistics(text):
    """A model's text with the values of its diagnostic fields left out."""
    return re.sub(rf"(<(?:{STATISTICS})>)\s*(\[[^]]*]|\S+)", r"\1", text)


def without_parameters(text):
    """A model's text with each parameter replaced by `x`."""
    return re.sub(r"(?<=Params>)[^]]*", lambda block: re.sub(r"[^\s[]+", "x", block[0]), text)
