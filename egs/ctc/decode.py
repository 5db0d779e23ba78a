"""Decodes saved logits with no language model, a trigram and Buna, and prints a table of results.

Each model's weights are tuned on the dev verses alone. The search is the same for all.
"""

import argparse
import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import buna
import buna.pyctcdecode
import kenlm
import numpy as np
from pyctcdecode import BeamSearchDecoderCTC, LanguageModel, build_ctcdecoder
from pyctcdecode.alphabet import Alphabet
from pyctcdecode.language_model import load_unigram_set_from_arpa

# pyctcdecode's default thresholds drop letters that a language model would have chosen.
SEARCH = {"beam_width": 50, "token_min_logp": -8.0, "beam_prune_logp": -15.0}
ALPHA_STEP, BETA_STEP = 0.25, 1.5
Weights = tuple[float, float]  # alpha and beta


class Trigram(LanguageModel):  # type: ignore[misc]
    """pyctcdecode takes a final space for an unknown word. Buna's adapter does not, so to be fair
    neither does this."""

    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> Any:
        if word:
            return super().score(prev_state, word, is_last_word)
        return self.alpha * np.log(10) * self._get_raw_end_score(prev_state), prev_state


class Result(NamedTuple):
    errors: int
    words: int
    seconds: float  # of CPU time

    def __str__(self) -> str:
        return f"{self.errors / self.words:.2%} ({self.errors}/{self.words})"


def edit_distance(reference: list[str], hypothesis: list[str]) -> int:
    row = list(range(len(hypothesis) + 1))
    for i, wanted in enumerate(reference, 1):
        above, row = row, [i]
        for j, word in enumerate(hypothesis):
            row.append(min(above[j] + (word != wanted), above[j + 1] + 1, row[j] + 1))
    return row[-1]


class Verses:
    def __init__(self, folder: Path, name: str) -> None:
        lines = [line.split() for line in (folder / f"{name}.txt").read_text().splitlines()]
        self.references = [words for _, *words in lines]
        with np.load(folder / f"{name}.npz") as saved:
            self.logits = [saved[key] for key, *_ in lines]

    def decode(self, decoder: BeamSearchDecoderCTC) -> Result:
        start = time.process_time()
        texts = [decoder.decode(logits, **SEARCH) for logits in self.logits]
        seconds = time.process_time() - start
        errors = sum(map(edit_distance, self.references, map(str.split, texts)))
        return Result(errors, sum(map(len, self.references)), seconds)


def climb(errors: Callable[[float, float], int]) -> Weights:
    """From pyctcdecode's default weights, steps to a neighbour while that makes fewer errors."""
    alpha, beta = 0.5, 1.5
    while True:
        choices = [(alpha, beta), (alpha + ALPHA_STEP, beta), (alpha - ALPHA_STEP, beta)]
        choices += [(alpha, beta + BETA_STEP), (alpha, beta - BETA_STEP)]
        best = min(choices, key=lambda weights: errors(*weights))
        if best == (alpha, beta):
            return best
        alpha, beta = best


def tune(decoder: BeamSearchDecoderCTC, dev: Verses) -> Weights:
    @functools.cache
    def errors(alpha: float, beta: float) -> int:
        decoder.reset_params(alpha=alpha, beta=beta)
        result = dev.decode(decoder)
        print(f"  alpha {alpha}, beta {beta}: {result}", file=sys.stderr)
        return result.errors

    return climb(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logits", type=Path, help="the folder from recognise.py")
    parser.add_argument("arpa")
    parser.add_argument("model")
    args = parser.parse_args()
    labels = json.loads((args.logits / "labels.json").read_text())
    dev, test = Verses(args.logits, "dev"), Verses(args.logits, "test")

    def report(name: str, decoder: BeamSearchDecoderCTC, weights: Weights | tuple[()]) -> None:
        decoder.reset_params(*weights)
        on_dev, on_test = dev.decode(decoder), test.decode(decoder)
        cells = name, ", ".join(map(str, weights)), on_dev, on_test, f"{on_test.seconds:.1f}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    trigram = BeamSearchDecoderCTC(
        Alphabet.build_alphabet(labels),
        Trigram(kenlm.Model(args.arpa), load_unigram_set_from_arpa(args.arpa)),
    )
    fast = buna.pyctcdecode.build_ctcdecoder(labels, args.model)
    exact = buna.pyctcdecode.build_ctcdecoder(labels, buna.Model(args.model))
    trigram_weights, buna_weights = tune(trigram, dev), tune(fast, dev)

    print("| Language model | alpha, beta | Dev errors | Test errors | CPU seconds on test |")
    print("|---|---|---|---|---|")
    report("none", build_ctcdecoder(labels), ())
    report("trigram", trigram, trigram_weights)
    report("Buna", fast, buna_weights)
    report("Buna, exact scores", exact, buna_weights)


if __name__ == "__main__":
    main()
