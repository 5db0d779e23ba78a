import json
import re
import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from buna._whisper.audio import RATE, read_audio
from integration.manual import examples

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def user(buna, home):
    shutil.copytree(home, buna.folder, dirs_exist_ok=True)
    buna.env["PATH"] = f"{Path(sys.executable).parent}:{buna.env['PATH']}"
    return buna


def write_stereo_wav(path, sound):
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 2 * RATE, 0, "NONE", ""))
        file.writeframes((np.repeat(sound, 4).clip(-1, 1) * 32767).astype("<i2").tobytes())


def test_the_manuals_commands(user):
    user("cp clips/sample_000191.opus call.opus; echo billings >names.txt")
    fusing, rescoring = examples((ROOT / "docs/guides/whisper.md").read_text())
    fused = user(fusing.replace("--time-limit=300", "--epochs=1")).stdout
    assert fused.startswith("call ") and "take a look" in fused
    user(rescoring)
    assert "take a look" in (user.folder / "best.txt").read_text()


def test_long_audio_silence_and_a_file_that_is_no_audio(user):
    clips = [
        block for clip in sorted(user.folder.glob("clips/*")) for block in read_audio(str(clip))
    ]
    sound = np.concatenate(clips * 2)
    write_stereo_wav(user.folder / "long call.wav", sound)
    write_stereo_wav(user.folder / "silence.wav", np.zeros(RATE))
    result = user.run("buna-whisper --beam=3 ref 'long call.wav' silence.wav")
    assert result.returncode == 1 and "buna-whisper: ref: " in result.stderr
    *lists, silence = map(json.loads, result.stdout.splitlines())
    assert [one["id"] for one in lists] == [f"long_call-{n + 1:04}" for n in range(len(lists))]
    assert [one["start"] for one in lists] == [0, *(one["end"] for one in lists[:-1])]
    assert lists[-1]["end"] == pytest.approx(len(sound) / RATE, abs=0.01) and len(lists) > 1
    assert all(len(one["hypotheses"]) > 1 and one["language"] == "en" for one in lists)
    assert " ".join(one["hypotheses"][0]["text"] for one in lists).count("take a look") == 2
    assert [one["text"] for one in silence["hypotheses"]] == [""]


def test_a_terminal_is_shown_the_time_left(user):
    command = "stty cols 80 rows 24; buna-whisper --beam=1 --output=text clips/*91.opus >out"
    shown = user(f"script -qec '{command}' /dev/null").stdout
    assert re.search(r"Recognising .* [1-9]\d%, \d\d:\d\d left", shown)
    assert len((user.folder / "out").read_text().splitlines()) == 2


def test_the_version_and_a_mistyped_option(user):
    assert user("rnnlm-fit --version").stdout.startswith(user("buna-whisper --version").stdout[:-1])
    assert "did you mean --language?" in user.run("buna-whisper --langauge=en ref").stderr


def test_the_recipe(user):
    user("mkdir two; mv clips/sample_000?91* two; grep '91 ' ref >two.ref")
    table = user(f"""{ROOT}/egs/whisper/run.sh --audio two --reference two.ref --text documents \\
        --model words --dir exp --python {sys.executable}""").stdout
    rows = {row[1].strip(): row for row in (line.split("|") for line in table.splitlines()[2:])}
    assert len(rows) == 6
    assert all(0 < float(row[2]) < 50 for row in rows.values())
