"""Speaks verses with flite, and saves what a CTC acoustic model makes of them.

OUT/labels.json lists the model's outputs. For each set, OUT/SET.txt has lines `key words...` and
OUT/SET.npz the logits by key. A set that is there already is left alone.
"""

import argparse
import json
import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

VOICES = ["awb", "kal16", "rms", "slt"]
SAMPLE_RATE = 16000


def choose_verses(data: Path, name: str, count: int) -> dict[str, str]:
    """Verses of 6 to 25 words from all through the set, without those of the training text."""
    trained = set((data / "train.txt").read_text().splitlines())
    lines = enumerate((data / f"{name}.txt").read_text().splitlines(), 1)
    fit = [(n, text) for n, text in lines if 6 <= len(text.split()) <= 25 and text not in trained]
    count = min(count, len(fit))
    chosen = (fit[i * len(fit) // count] for i in range(count))
    return {
        f"{VOICES[i % len(VOICES)]}-{name}-{line:04}": text for i, (line, text) in enumerate(chosen)
    }


def speak(voice: str, text: str) -> NDArray[np.float32]:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", file.name], check=True)
        with wave.open(file.name) as sound:
            assert sound.getframerate() == SAMPLE_RATE
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16)
    return (samples / 32768).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the model hub, or a folder")
    parser.add_argument("data", type=Path, help="holds train.txt, dev.txt and test.txt")
    parser.add_argument("out", type=Path)
    parser.add_argument("--dev", type=int, required=True, help="how many verses")
    parser.add_argument("--test", type=int, required=True)
    args = parser.parse_args()

    processor = transformers.AutoProcessor.from_pretrained(args.model)
    model = transformers.AutoModelForCTC.from_pretrained(args.model).eval()
    labels = processor.tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "labels.json").write_text(json.dumps([label.lower() for label in labels]))

    for name, count in ("dev", args.dev), ("test", args.test):
        listing = args.out / f"{name}.txt"
        if listing.exists():
            continue
        verses, logits = choose_verses(args.data, name, count), {}
        for key, text in verses.items():
            sound = speak(key.split("-")[0], text)
            inputs = processor(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            with torch.inference_mode():
                logits[key] = model(**inputs).logits[0].numpy()
        np.savez(args.out / f"{name}.npz", **logits)
        # A listing is the sign that its logits are whole.
        unfinished = listing.with_suffix(".new")
        unfinished.write_text("".join(f"{key} {text}\n" for key, text in verses.items()))
        unfinished.replace(listing)


if __name__ == "__main__":
    main()
