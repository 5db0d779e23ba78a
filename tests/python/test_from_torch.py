"""buna.from_torch, against the formulas that PyTorch's manual gives for nn.LSTM."""

import math

import buna
import numpy as np
import pytest
import sentencepiece
from programs import toy_text

SENTENCES = toy_text.sentences(5, 1)
WORDS = sorted(set(toy_text.text(200, 0).split()))
ICEFALL, ESPNET = (
    ("input_embedding", "rnn", "output_linear"),
    ("lm.encoder", "lm.rnn", "lm.decoder"),
)


def state_dict(tokens, names=ICEFALL, dim=6, cells=5):
    embedding, lstm, output = names
    shapes = {f"{embedding}.weight": (tokens, dim)}
    for layer, inputs in enumerate((dim, cells)):
        for part, cols in (("ih", inputs), ("hh", cells)):
            shapes[f"{lstm}.weight_{part}_l{layer}"] = (4 * cells, cols)
            shapes[f"{lstm}.bias_{part}_l{layer}"] = (4 * cells,)
    shapes |= {f"{output}.weight": (tokens, cells), f"{output}.bias": (tokens,)}
    random = np.random.default_rng(1)
    return {name: random.normal(size=shape) for name, shape in shapes.items()}


def log10_of(state, ids):
    x, *layers, weights, bias = state.values()
    x = x[ids[:-1]]
    for w_ih, b_ih, w_hh, b_hh in (layers[:4], layers[4:]):
        h = c = np.zeros(w_hh.shape[1])
        outputs = []
        for step in x:
            i, f, g, o = np.split(w_ih @ step + b_ih + w_hh @ h + b_hh, 4)
            c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            outputs.append(h := np.tanh(c) / (1 + np.exp(-o)))
        x = np.array(outputs)
    logits = x @ weights.T + bias
    return (logits[range(len(x)), ids[1:]] - np.log(np.exp(logits).sum(1))).sum() / math.log(10)


def test_a_model_of_words(tmp_path):
    tokens = ["<blank>", "<unk>", *WORDS, "<sos/eos>"]
    state, end = state_dict(len(tokens), ESPNET), len(tokens) - 1
    lines = "".join(f"{token} {n}\r\n" for n, token in enumerate([*tokens, "#0", "#1"]))
    (tmp_path / "tokens.txt").write_text(lines, encoding="utf-8-sig")
    wanted = [log10_of(state, [end, *map(tokens.index, s.split()), end]) for s in SENTENCES]
    for given in (tokens, tmp_path / "tokens.txt"):
        model = buna.from_torch({"model": state}, tmp_path / "packed", tokens=given)
        assert model.score_batch(SENTENCES) == pytest.approx(wanted, abs=1e-3)
    assert model.score("zebra") == pytest.approx(log10_of(state, [end, 1, end]), abs=1e-3)
    trusting = buna.Model(tmp_path / "packed", normalize=False)  # which it cannot be
    assert trusting.score_batch(SENTENCES) == pytest.approx(wanted, abs=1e-3)


def test_models_of_pieces(home, tmp_path):
    pieces = sentencepiece.SentencePieceProcessor(str(home / "pieces.model"))
    state = state_dict(len(pieces))
    model = buna.from_torch(state, tmp_path / "packed", subwords=home / "pieces.model")
    wanted = [log10_of(state, pieces.encode(s, add_bos=True, add_eos=True)) for s in SENTENCES]
    assert model.score_batch(SENTENCES) == pytest.approx(wanted, abs=1e-3)

    # ESPnet numbers them in its own way.
    tokens = [
        "<blank>",
        "<unk>",
        *pieces.id_to_piece([*range(len(pieces) - 1, 2, -1)]),
        "<sos/eos>",
    ]
    state, end = state_dict(len(tokens), ESPNET), len(tokens) - 1
    model = buna.from_torch(
        state, tmp_path / "other", tokens=tokens, subwords=home / "pieces.model"
    )
    spelt = [[end, *map(tokens.index, pieces.encode(s, out_type=str)), end] for s in SENTENCES]
    assert model.score_batch(SENTENCES) == pytest.approx(
        [log10_of(state, s) for s in spelt], abs=1e-3
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"rnn.weight_hh_l0": np.zeros((15, 5))}, "not that of an LSTM"),
        ({"norm.weight": np.zeros(5)}, "norm.weight is no part"),
        ({"rnn.weight_ih_l0_reverse": np.zeros((20, 6))}, "_reverse is no part"),
        ({"middle.weight": np.zeros((5, 5))}, "one embedding and one linear"),
        ({"output_linear.weight": np.zeros((3, 4))}, "takes 6 values and gives 5"),
        ({"input_embedding.weight": np.zeros((4, 6))}, "there are 3 tokens"),
    ],
)
def test_other_models_are_refused(tmp_path, more, message):
    with pytest.raises((ValueError, buna.Error), match=message):
        buna.from_torch(state_dict(3) | more, tmp_path / "packed", tokens=["a", "b", "<eos>"])
    assert not (tmp_path / "packed").exists()
