"""Tests of the installed package with the real Whisper, on real speech.

tests/integration/test_python.py runs them where PyTorch is.
"""

import lzma
import shutil
import tarfile

import buna
import huggingface_hub
import pytest

# Each has "billings", for which Whisper alone writes "buildings".
CLIPS = ["sample_000091", "sample_000123", "sample_000133", "sample_000191"]


@pytest.fixture(scope="session")
def home(tmp_path_factory, shared):
    """Has clips/, their `ref`, `documents`, and the models `words` and `tokens`."""
    folder, data = tmp_path_factory.mktemp("whisper"), shared / "data/earnings"
    with tarfile.open(data / "clips.tar") as archive:
        (folder / "clips").mkdir()
        for key in CLIPS:
            (folder / f"clips/{key}.opus").write_bytes(archive.extractfile(f"{key}.opus").read())
    references = (data / "clips.ref").read_text().splitlines(keepends=True)
    (folder / "ref").write_text("".join(line for line in references if line.split()[0] in CLIPS))
    with lzma.open(data / "text.txt.xz") as text:
        (folder / "documents").write_bytes(b"".join(text.readlines(200_000)))
    shutil.copy(huggingface_hub.hf_hub_download("openai/whisper-tiny", "tokenizer.json"), folder)
    for name, options in ("words", {}), ("tokens", {"subwords": folder / "tokenizer.json"}):
        buna.fit(folder / "documents", folder / name, prose=True, epochs=1, **options)
    return folder
