"""Hugging Face models from Python."""

import math
import pickle

import buna
import huggingface_hub
import pytest
from tiny_transformers import Transformer


def test_a_folder_scores_text_as_typed(tmp_path):
    reference = Transformer("gpt2").save(tmp_path / "model")
    (tmp_path / "prompt").write_text("Of cats.\n")
    model = pickle.loads(pickle.dumps(buna.Model(tmp_path / "model", prompt=tmp_path / "prompt")))
    assert model.pretrained

    def wanted(text):
        return pytest.approx(reference.score(text, "Of cats.\n") / math.log(10), abs=1e-3)

    assert model.score("The cat, asleep") == wanted("The cat, asleep")
    assert model.score("the cat", bos=False) == wanted(" the cat")
    assert len([*model.full_scores("The cat, asleep")]) == 3
    first, (state,) = model.advance([model.state()], ["The"])
    (cat,) = model.spell("cat")
    assert first[0] + model.next_scores(state)[cat] == wanted("The cat")
    (found,) = model.rescore_lists([["THE CAT"]])
    assert found["hypotheses"][0]["scores"]["model"] / math.log(10) == wanted("The cat.")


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
