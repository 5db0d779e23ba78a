"""Decodes saved logits with no language model, with a trigram and with Buna.

Each half of the clips is decoded with the weights that suit the other half. The search is the same
for all. It writes DIR/NAME.txt, and prints a line of NAME, the weights and the CPU seconds.
"""

import argparse
import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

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


def edit_distance(reference: list[str], hypothesis: list[str]) -> int:
    row = list(range(len(hypothesis) + 1))
    for i, wanted in enumerate(reference, 1):
        above, row = row, [i]
        for j, word in enumerate(hypothesis):
            row.append(min(above[j] + (word != wanted), above[j + 1] + 1, row[j] + 1))
    return row[-1]


class Clips:
    def __init__(self, folder: Path) -> None:
        lines = (folder / "reference.txt").read_text(encoding="utf-8-sig").splitlines()
        self.references = {key: words for key, *words in map(str.split, filter(str.strip, lines))}
        with np.load(folder / "logits.npz") as saved:
            self.logits = {key: saved[key] for key in self.references}
        keys = sorted(self.references)
        self.halves = keys[: len(keys) // 2], keys[len(keys) // 2 :]

    def decode(
        self, decoder: BeamSearchDecoderCTC, weights: Weights, keys: list[str]
    ) -> dict[str, str]:
        decoder.reset_params(*weights)
        return {key: decoder.decode(self.logits[key], **SEARCH) for key in keys}

    def errors(self, texts: dict[str, str]) -> int:
        return sum(
            edit_distance([*map(str.lower, self.references[key])], text.lower().split())
            for key, text in texts.items()
        )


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


def tune(decoder: BeamSearchDecoderCTC, clips: Clips, keys: list[str]) -> Weights:
    @functools.cache
    def errors(alpha: float, beta: float) -> int:
        count = clips.errors(clips.decode(decoder, (alpha, beta), keys))
        print(f"  alpha {alpha}, beta {beta}: {count} errors", file=sys.stderr)
        return count

    return climb(errors)


def trigram_decoder(labels: list[str], arpa: str) -> BeamSearchDecoderCTC:
    words = load_unigram_set_from_arpa(arpa)
    fold = str.upper if sum(map(str.isupper, words)) > len(words) / 2 else str.lower
    alphabet = Alphabet.build_alphabet([fold(one) if len(one) == 1 else one for one in labels])
    return BeamSearchDecoderCTC(alphabet, Trigram(kenlm.Model(arpa), words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="from recognise.py, and with reference.txt")
    parser.add_argument("arpa")
    parser.add_argument("model")
    parser.add_argument("--boost")
    args = parser.parse_args()
    labels = json.loads((args.folder / "labels.json").read_text())
    clips = Clips(args.folder)

    def report(name: str, decoder: BeamSearchDecoderCTC, weights: list[Weights]) -> None:
        start = time.process_time()
        texts: dict[str, str] = {}
        for pair, keys in zip(weights, clips.halves, strict=True):
            texts |= clips.decode(decoder, pair, keys)
        seconds = time.process_time() - start
        lines = "".join(f"{key} {text}\n" for key, text in texts.items())
        (args.folder / f"{name}.txt").write_text(lines, encoding="utf-8")
        shown = "; ".join(f"{alpha}, {beta}" for alpha, beta in weights if alpha or beta)
        print(name, shown or "-", f"{seconds:.1f}", sep="\t")

    trigram = trigram_decoder(labels, args.arpa)
    ours = buna.pyctcdecode.build_ctcdecoder(labels, args.model)
    for_trigram, for_ours = (
        [tune(decoder, clips, keys) for keys in reversed(clips.halves)]
        for decoder in (trigram, ours)
    )
    report("none", build_ctcdecoder(labels), [(0.0, 0.0)] * 2)
    report("trigram", trigram, for_trigram)
    report("buna", ours, for_ours)
    if args.boost:
        boosted = buna.pyctcdecode.build_ctcdecoder(labels, args.model, boost=args.boost)
        report("boosted", boosted, for_ours)


if __name__ == "__main__":
    main()
