import wave
from itertools import groupby

import numpy as np
from buna._whisper.audio import RATE, read_audio
from integration.manual import example


def test_the_guides_logits_spell_the_speech(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = np.concatenate(list(read_audio(str(home / "clips/sample_000191.opus"))))
    with wave.open("speech.wav", "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())
    names = {}
    exec(example("guides/ctc.md", "Logits", "python"), names)
    best = [index for index, _ in groupby(names["logits"].argmax(1))]
    assert "take a look" in "".join(names["labels"][index] for index in best)
