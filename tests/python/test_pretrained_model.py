"""Hugging Face models from Python."""

import math
import pickle

import buna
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
