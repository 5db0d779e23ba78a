"""Beside KenLM's own module."""

import copy
import pickle

import buna
import kenlm
import pytest

ARPA = """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-1\t<unk>
-99\t<s>\t0
-0.5\t</s>
-0.3\tthe\t0

\\2-grams:
-0.1\t<s> the

\\end\\
"""


def test_every_name_of_kenlm_is_there():
    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    classes = {name for name in public(kenlm) if isinstance(getattr(kenlm, name), type)}
    assert {"Model", "State", "Config"} <= classes <= public(buna)
    for name in classes - {"Model", "LanguageModel", "FullScoreReturn"}:
        assert public(getattr(kenlm, name)) <= public(getattr(buna, name))
    assert public(kenlm.Model) <= public(buna.Model) | {"path", "order"}


@pytest.mark.parametrize("module", [kenlm, buna])
@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
def test_the_same_code_runs_on_kenlm_and_buna(module, model, tmp_path, bos, eos):
    (tmp_path / "lm.arpa").write_text(ARPA)
    path = model.path if module is buna else bytes(tmp_path / "lm.arpa")
    config = module.Config()
    config.load_method, config.show_progress = module.LoadMethod.LAZY, False
    lm = pickle.loads(pickle.dumps(module.Model(path, config)))
    assert lm.path == path and lm.order >= 2 and repr(lm).startswith("<Model from ")
    assert ["the" in lm, "zebra" in lm, "<unk>" in lm, "</s>" in lm] == [True, False, False, True]

    terms = list(lm.full_scores("the zebra the", bos=bos, eos=eos))
    assert [oov for _, _, oov in terms] == [False, True, False] + [False] * eos
    assert terms[0][1] == 1 + bos
    assert sum(term[0] for term in terms) == pytest.approx(lm.score("the zebra the", bos, eos))
    assert lm.perplexity("the zebra") == pytest.approx(10 ** (-lm.score("the zebra") / 3))
    assert lm.score("the </s>", bos, False) == pytest.approx(lm.score("the", bos, True))

    state, following = module.State(), module.State()
    (lm.BeginSentenceWrite if bos else lm.NullContextWrite)(state)
    assert (state == module.State()) == (not bos)
    for word, term in zip(["the", "zebra", "the", "</s>"], terms, strict=False):
        full = lm.BaseFullScore(state, word, following)
        assert (full.log_prob, full.ngram_length, full.oov) == pytest.approx(term, abs=1e-5)
        again = module.State()
        assert lm.BaseScore(copy.copy(state), word, again) == full.log_prob
        assert again == following and hash(again) == hash(following) and not again < following
        state, following = following, state
    with pytest.raises(OSError):
        module.Model(str(tmp_path / "missing"))
