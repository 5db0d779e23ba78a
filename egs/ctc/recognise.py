"""Saves what a CTC acoustic model makes of some clips.

OUT/labels.json lists the model's outputs, and OUT/logits.npz has the logits by the clips' names.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
import transformers
from buna._whisper.audio import RATE, read_audio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the model hub, or a folder")
    parser.add_argument("out", type=Path)
    parser.add_argument("clips", nargs="+")
    args = parser.parse_args()

    processor = transformers.AutoProcessor.from_pretrained(args.model)
    model = transformers.AutoModelForCTC.from_pretrained(args.model).eval()
    labels = processor.tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
    (args.out / "labels.json").write_text(json.dumps(labels))
    logits = {}
    for clip in args.clips:
        sound = np.concatenate(list(read_audio(clip)))
        inputs = processor(sound, sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            logits[Path(clip).stem] = model(**inputs).logits[0].numpy()
    np.savez(args.out / "logits.npz", **logits)


if __name__ == "__main__":
    main()
