"""rnnlm-fit --init and --freeze."""

import math

import numpy as np
import pytest
import toy_text
from kaldi_files import read_matrix
from results import kaldis_scores, scores, summary

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --minibatch-size=128"
# Every kind of layer that a packed file can hold.
LAYERS = """\
input dim=24 name=input
relu-renorm-layer name=a dim=20 input=Append(0, IfDefined(-1))
lstmp-layer name=b cell-dim=16 recurrent-projection-dim=10 decay-time=20
no-op-component name=c input=Sum(a, b)
fast-lstmp-layer name=d cell-dim=12 recurrent-projection-dim=6 input=Append(input, c)
output-layer name=output include-log-softmax=false dim=24
"""


def new_domain(text):
    """The same grammar with one subject in two forms, and with two new words."""
    lines = [line for line in text.splitlines() if "king" in line]
    return "\n".join(lines).replace("river", "rivers").replace("house", "palace") + "\n"


@pytest.fixture(autouse=True)
def texts(tmp_path):
    files = {
        "xconfig": toy_text.XCONFIG,
        "old": toy_text.text(1000, 1),
        "old.dev": toy_text.text(60, 2),
        "new": new_domain(toy_text.text(800, 3)),
        "new.dev": new_domain(toy_text.text(150, 4)),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")


@pytest.fixture
def base(buna):
    buna(f"{FIT} --xconfig=xconfig --epochs=3 --dev=old.dev old base")


def words(folder):
    return (folder / "config/words.txt").read_text(encoding="utf-8").split()[::2]


def embedding(buna, model):
    buna(f"cd {model}; rnnlm-get-word-embedding word_feats.txt feat_embedding.final.mat ../w.mat")
    return read_matrix(buna.folder / "w.mat")


def network(buna, model):
    """The bytes of each component's values."""
    buna(f"rnnlm-copy --write-parameters={model}.values {model}/final.raw /dev/null")
    return {path.name: path.read_bytes() for path in (buna.folder / f"{model}.values").iterdir()}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize(
    "prepare",
    [
        "mv base start",
        "rnnlm-export --format=packed --quantize=int8 base start",
        "cp -rL base start; cd start; rm model.json unigram_probs.txt config/features.txt",
    ],
)
def test_adaptation_learns_the_new_text_and_its_words(buna, base, tmp_path, prepare):
    old_words = words(tmp_path / "base")
    before = summary(buna, "base", "new.dev")
    buna(prepare)
    log = buna(f"{FIT} --init=start --epochs=12 --dev=new.dev new adapted").stderr
    assert "and 2 added" in log
    assert words(tmp_path / "adapted")[:-2] == old_words
    after = summary(buna, "adapted", "new.dev")
    assert after["unknown"] == 0 < before["unknown"]
    assert after["perplexity"] < 0.8 * before["perplexity_known"]
    buna(f"{FIT} --init=adapted --epochs=0.1 --dev=old.dev old again")


@pytest.mark.parametrize("start", ["base", "packed"])
def test_adaptation_starts_from_the_model_as_it_is(buna, tmp_path, start):
    (tmp_path / "xconfig").write_text(LAYERS)
    buna(f"""
        {FIT} --xconfig=xconfig --reverse --epochs=1 old base
        rnnlm-export --format=packed base packed
        {FIT} --init={start} --learning-rate=1e-12 --epochs=0.01 old same""")
    expected = scores(buna, "base", "old.dev")
    assert scores(buna, "same", "old.dev") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("start", ["base", "packed"])
def test_a_listed_word_gets_its_embedding_from_its_spelling(buna, base, tmp_path, start):
    listed = ["rivers", *reversed(words(tmp_path / "base")[1:])]
    listed.remove("tree")
    (tmp_path / "list").write_text("\n".join(listed), encoding="utf-8")
    buna(f"""
        rnnlm-export --format=packed base packed
        {FIT} --init={start} --words=list --freeze=embedding --epochs=0.1 old adapted""")
    assert words(tmp_path / "adapted")[1:] == listed
    old = dict(zip(words(tmp_path / "base"), embedding(buna, "base"), strict=True))
    new = dict(zip(words(tmp_path / "adapted"), embedding(buna, "adapted"), strict=True))
    for word in listed[1:]:
        assert new[word] == pytest.approx(old[word], abs=1e-5)
    # The first two columns are the constant and the bias, and all words share a constant feature.
    mean = np.mean([old[word][2:] for word in listed[1:]], axis=0)
    spelt = new["rivers"][2:] - mean
    nearest = max(listed[1:], key=lambda word: np.dot(spelt, old[word][2:] - mean))
    assert nearest == "river"
    assert math.isfinite(scores(buna, "adapted", "- <<<'the rivers'")[0])


def test_a_text_unlike_the_base_model_s_is_not_taken_for_divergence(buna):
    log = buna(f"""
        {FIT} --xconfig=xconfig --epochs=10 --dropout=0 --learning-rate=0.03 old base
        tr ' ' '\\n' <old | tac | xargs -n 8 >unlike
        {FIT} --init=base --epochs=1 --max-rollbacks=0 unlike adapted""").stderr
    before = float(log.split("Before adaptation, the dev perplexity is ")[1].split()[0])
    assert before > 10 * len(words(buna.folder / "base"))
    assert summary(buna, "adapted", "unlike")["perplexity"] < before / 10


def test_a_rate_that_is_given_is_not_scaled(buna, base):
    frozen = f"{FIT} --init=base --freeze=network --epochs=0.2"
    buna(f"""
        {frozen} --groups='embedding learning-rate=0.01' old group
        {frozen} --learning-rate=0.01 old all""")
    assert np.array_equal(embedding(buna, "group"), embedding(buna, "all"))


def test_the_default_moves_less_far_than_the_last_weights_do(buna, base):
    start = embedding(buna, "base")

    def distance(name, flags):
        buna(f"{FIT} --init=base --epochs=1 --dev=old.dev {flags} old {name}")
        return np.linalg.norm(embedding(buna, name) - start)

    assert distance("mean", "") < distance("last", "--average=0")


def test_frozen_parts_stay_as_they_are(buna, base, tmp_path):
    before = network(buna, "base")
    for freeze, moved in [("lstm", {"output.affine"}), ("network", set())]:
        buna(f"{FIT} --init=base --freeze={freeze} --average=0.5 --epochs=1 old {freeze}")
        assert changed(before, network(buna, freeze)) == moved
        assert not np.array_equal(embedding(buna, freeze), embedding(buna, "base"))
    buna(f"{FIT} --init=base --freeze='embedding, *.W_all' --epochs=1 old both")
    assert np.array_equal(embedding(buna, "both"), embedding(buna, "base"))
    assert network(buna, "both")["lstm.W_all"] == before["lstm.W_all"]
    assert "lstm.W_all" in buna.refuses(f"{FIT} --init=base --freeze=lstm9 old other")
    assert "nothing to train" in buna.refuses(f"{FIT} --init=base --freeze='*' old other")


@pytest.mark.parametrize("start, layer", [("base", "b"), ("packed", "layer2")])
def test_a_frozen_layer_has_all_its_components_held(buna, tmp_path, start, layer):
    (tmp_path / "xconfig").write_text(LAYERS)
    buna(f"""
        {FIT} --xconfig=xconfig --epochs=0.1 old base
        rnnlm-export --format=packed base packed
        {FIT} --init={start} --freeze=network --epochs=0.01 old before
        {FIT} --init={start} --freeze={layer} --epochs=0.1 old after""")
    before = network(buna, "before")
    held = set(before) - changed(before, network(buna, "after"))
    assert held == {name for name in before if name.startswith(layer + ".")}
    assert len(held) == 8


def test_static_groups_keep_their_values_through_averaging(buna, base):
    groups = "--groups='embedding rate-factor=0; output.* rate-factor=0'"
    buna(f"{FIT} --init=base {groups} --average=0.9 --epochs=1 old held")
    assert changed(network(buna, "base"), network(buna, "held")) == {
        "lstm.W_all",
        "lstm.lstm_nonlin",
    }
    assert np.array_equal(embedding(buna, "held"), embedding(buna, "base"))


def test_what_does_not_go_with_a_base_model_is_refused(buna, base):
    assert "does not exist" in buna.refuses(f"{FIT} --init=gone new m")
    assert "own network" in buna.refuses(f"{FIT} --init=base --preset=small new m")
    assert "forward model" in buna.refuses(f"{FIT} --init=base --reverse new m")
    assert "no room" in buna.refuses(f"{FIT} --init=base --max-words=9 new m")
    buna(f"{FIT} --init=base --epochs=1 old m; {FIT} --init=base --epochs=2 --resume old m")
    assert "other --init" in buna.refuses(f"cp -r m other; {FIT} --init=other --resume old m")


def test_a_model_that_kaldi_trained_is_adapted_and_kaldi_loads_the_result(buna, kaldi, shared):
    data = shared / "data/kjv-asr"
    buna(f"""
        mkdir kaldi; tar -xf {data}/rnnlm.tar.xz -C kaldi --strip-components=1
        cut -d' ' -f2- {data}/text.dev | sed 's/^/behold buna /' >text
        head -100 text >new; tail -20 text >new.dev
        {FIT} --init=kaldi --epochs=1 --dev=new.dev new adapted""")
    before, after = (summary(buna, model, "new.dev") for model in ("kaldi", "adapted"))
    assert after["perplexity"] < 0.85 * before["perplexity_known"]
    first = "<(head -1 new.dev)"
    ours = scores(buna, "adapted", first)
    assert kaldis_scores(kaldi, "adapted", first) == pytest.approx(ours, abs=0.01)


def test_rehearsal_holds_on_to_the_old_domain(buna, base):
    adapt = f"{FIT} --init=base --epochs=12 --dev=new.dev new"
    buna(f"{adapt} held; {adapt} forgot --rehearse=0")
    before, held, forgot = (
        summary(buna, model, "old.dev")["perplexity"] for model in ("base", "held", "forgot")
    )
    assert math.log(held / before) < math.log(forgot / before) / 2
    assert "needs --init" in buna.refuses(f"{FIT} --rehearse=0.5 new m")


def test_rehearsal_follows_the_words_into_another_case(buna, base, tmp_path):
    listed = [word if word.startswith("<") else word.upper() for word in words(tmp_path / "base")]
    (tmp_path / "list").write_text("\n".join(listed[1:]), encoding="utf-8")
    buna(f"{FIT} --init=base --words=list --rehearse=0.8 --epochs=2 --dev=old.dev old adapted")
    before, after = (summary(buna, m, "old.dev")["perplexity"] for m in ("base", "adapted"))
    assert after < 1.1 * before
