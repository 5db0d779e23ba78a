"""Models by their names on the Hugging Face hub."""

import math

import buna
import huggingface_hub
import pytest


def test_a_name_comes_from_the_hub(model):
    name = "openai-community/gpt2"
    gpt2 = buna.Model(name)
    assert gpt2.score("It is a good day.") > gpt2.score("It is a good they.") + 2
    (found,) = model.rescore_lists([["IT IS A GOOD DAY"]], add_model=name)
    score = found["hypotheses"][0]["scores"]["added1_model"] / math.log(10)
    assert score == pytest.approx(gpt2.score("It is a good day."), abs=1e-3)


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    asked = []

    def refuse(name, **_):
        asked.append(name)
        raise OSError("no such repository")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exp").mkdir()
    for name in ("exp/modle", "modle", "./a/b", "a/b/c", "owner/model"):
        with pytest.raises(buna.OpenError, match="does not exist"):
            buna.Model(name)
    assert asked == ["owner/model"]
