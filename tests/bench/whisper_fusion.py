#!/usr/bin/env python3
"""Times Whisper's `generate` with and without fusion, in turn on each clip. It needs buna[whisper].

It prints a line of JSON for each setting. The encoder is left out.
"""

import argparse
import json
import time

import numpy as np
import torch
import transformers
from buna._whisper.audio import RATE, read_audio
from buna.transformers import LogitsProcessor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--boost", help="for a further setting with the first model")
    parser.add_argument("--whisper", default="openai/whisper-tiny")
    parser.add_argument("--beam", type=int, default=5)
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    processor = transformers.WhisperProcessor.from_pretrained(args.whisper)
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(args.whisper)
    settings = {"plain": [], **{name: [LogitsProcessor(name, processor)] for name in args.model}}
    if args.boost:
        settings["boosted"] = [LogitsProcessor(args.model[0], processor, boost=args.boost)]
    seconds = dict.fromkeys(settings, 0.0)
    for number, clip in enumerate([args.clips[0], *args.clips]):  # the first warms up
        sound = np.concatenate(list(read_audio(clip)))
        features = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            encoded = whisper.get_encoder()(features).last_hidden_state
            for name, fusion in settings.items():
                start = time.perf_counter()
                whisper.generate(
                    encoder_outputs=transformers.modeling_outputs.BaseModelOutput(encoded),
                    num_beams=args.beam,
                    language="en",
                    logits_processor=fusion,
                )
                seconds[name] += time.perf_counter() - start if number else 0
    for name, total in seconds.items():
        ratio = round(total / seconds["plain"], 3)
        print(json.dumps({"setting": name, "seconds": round(total, 1), "ratio": ratio}))


if __name__ == "__main__":
    main()
