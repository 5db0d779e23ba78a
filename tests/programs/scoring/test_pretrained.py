"""Tiny Hugging Face models in rnnlm-score and rnnlm-export."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import toy_text
from results import scores, summary
from tiny_transformers import CONFIGS, CONTEXT, Transformer, encode, write_tensors

DATA = Path(__file__).parents[1] / "data"
LINES = [
    *toy_text.sentences(12, 1),
    "",
    "  The king's 12 cats,  asleep!\t",
    "<|end|> <s> stay text </s>",
]


def write_lines(buna, lines, name="text"):
    (buna.folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@pytest.fixture(params=CONFIGS)
def model(request, buna):
    write_lines(buna, LINES)
    return Transformer(request.param).save(buna.folder / "model")


@pytest.fixture
def llama(buna):
    write_lines(buna, LINES)
    return Transformer("llama").save(buna.folder / "model")


def test_scores_follow_the_formulas_in_any_precision_and_in_shards(buna, model):
    found = scores(buna, "model", "text")
    assert found == pytest.approx([model.score(line) for line in LINES], abs=2e-3)
    model.save(buna.folder / "half", "F16", shards=3)
    model.save(buna.folder / "brain", "BF16")
    buna("rnnlm-export model packed")
    for other in ("half", "brain", "packed", "--num-threads=1 --normalize-probs=false model"):
        assert scores(buna, other, "text") == found


def test_text_beyond_the_context_slides(buna, model):
    long = " ".join(toy_text.sentences(20, 2))
    assert len(encode(long)) > 3 * CONTEXT
    lines = [long, long + " and on", long[:150] + " another end " * 5]
    write_lines(buna, lines)
    assert scores(buna, "model", "text") == pytest.approx([*map(model.score, lines)], abs=0.01)


def test_a_line_longer_than_a_batch_slides_in_the_same_places(buna, llama):
    line = " ".join(toy_text.sentences(350, 3))
    assert len(encode(line)) > 2100
    write_lines(buna, [line])
    assert scores(buna, "model", "text") == pytest.approx([llama.score(line)], abs=0.05)


def test_int8_is_close_small_and_the_same_each_time(buna, model):
    buna("""rnnlm-export --quantize=int8 model int8; rnnlm-export model fp32
        rnnlm-export --quantize=int8 fp32 again; cmp int8 again
        rnnlm-export --quantize=int8 int8 again; cmp int8 again""")
    assert (buna.folder / "int8").stat().st_size < 0.5 * (buna.folder / "fp32").stat().st_size
    exact, rounded = (summary(buna, name, "text") for name in ("model", "int8"))
    assert rounded["perplexity"] == pytest.approx(exact["perplexity"], rel=0.015)
    assert rounded["perplexity"] != exact["perplexity"]
    assert scores(buna, "int8", "text") == pytest.approx(scores(buna, "model", "text"), abs=0.5)


def test_int8_survives_a_first_state_of_massive_values(buna):
    """As in real models: the start token makes a huge value, which the last block takes away."""
    model = Transformer("gpt2")
    model.tensors["wpe.weight"][0, :2] = 3000, -3000
    model.tensors["ln_f.bias"][5] = 200
    model.tensors["wte.weight"][:, 5] /= 64
    model.save(buna.folder / "model")
    write_lines(buna, LINES)
    buna("rnnlm-export --quantize=int8 model int8")
    assert scores(buna, "int8", "text") == pytest.approx(scores(buna, "model", "text"), abs=0.5)


def test_each_word_and_the_summary(buna, llama):
    write_lines(buna, ["the  kings, sleep", ""])
    terms = llama.terms("the  kings, sleep")
    first, second = len(encode("the")), len(encode("the  kings,"))
    words, blank = buna("rnnlm-score --per-word model text").stdout.splitlines()
    assert (words.split()[::2], blank) == (["the", "kings,", "sleep"], "")
    wanted = [sum(terms[:first]), sum(terms[first:second]), sum(terms[second:])]
    assert [*map(float, words.split()[1::2])] == pytest.approx(wanted, abs=1e-3)
    totals = summary(buna, "model", "text")
    assert (totals["sentences"], totals["tokens"], totals["pieces"]) == (1, 3, len(terms))
    assert totals["perplexity_per_piece"] == pytest.approx(np.exp(-np.mean(terms)), rel=1e-4)


def test_a_prompt_comes_before_every_line(buna, model):
    (buna.folder / "prompt").write_bytes(b"\xef\xbb\xbfThe cat.\r\nThe kings")
    wanted = [model.score(line, "The cat.\nThe kings\n") for line in LINES]
    assert scores(buna, "--prompt=prompt model", "text") == pytest.approx(wanted, abs=2e-3)
    write_lines(buna, toy_text.sentences(50, 4), "prompt")
    assert (
        f"It reads the last {CONTEXT // 2}" in buna("rnnlm-score --prompt=prompt model text").stderr
    )


def test_stored_files_keep_their_scores(buna):
    write_lines(buna, ["The cat sleeps."])
    found = scores(buna, DATA / "packed_version_5.safetensors", "text")
    assert found == pytest.approx([-33.6547], abs=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "bert"}, "model_type is 'bert', which is not supported"),
        ({"model_type": None}, "model_type is missing"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ({"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({"rope_scaling": {"type": "yarn"}}, "rope_scaling.type is 'yarn'"),
        ({"rope_parameters": {"rope_type": "dynamic"}}, "rope_parameters.rope_type is 'dynamic'"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"use_sliding_window": True}, "use_sliding_window"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"num_key_value_heads": 4}, "6 heads cannot share 4"),
        ({"hidden_size": "72"}, "hidden_size is '72', which is not a whole number"),
        ({"bos_token_id": 5000}, "bos_token_id"),
        ({"vocab_size": 300, "eos_token_id": 1}, "tokenizer.json: the token"),
        ({"intermediate_size": 1 << 20}, "but config.json calls for [1048576,72]"),
        ({"num_hidden_layers": 3}, "lacks the tensor layers.2."),
        ({"num_hidden_layers": 1}, "'model.layers.1.input_layernorm.weight', for which"),
        ({"tie_word_embeddings": False}, "lacks the tensor lm_head.weight"),
    ],
)
def test_other_settings_are_refused_by_name(buna, llama, settings, message):
    (buna.folder / "model/config.json").write_text(json.dumps(llama.config | settings))
    assert message in buna.refuses("rnnlm-score model text")


def test_broken_folders_are_refused(buna, llama):
    def after(command):
        shutil.copytree(buna.folder / "model", buna.folder / "copy", dirs_exist_ok=True)
        return buna.refuses(f"cd copy; {command}; rnnlm-score . ../text")

    assert "has no tokenizer.json" in after("rm tokenizer.json")
    assert "save_pretrained()" in after("mv model.safetensors pytorch_model.bin")
    assert "cut short" in after("truncate -s -9 model.safetensors")
    assert "config.json: it is not valid JSON" in after("truncate -s 20 config.json")
    index = json.dumps({"weight_map": {"a": "../model/model.safetensors"}})
    (buna.folder / "model/model.safetensors.index.json").write_text(index)
    assert "in another folder" in after("rm model.safetensors")
    llama.tensors["model.norm.weight"][3] = np.inf
    write_tensors(buna.folder / "model/model.safetensors", llama.tensors, "F16")
    assert "model.norm.weight is not finite" in buna.refuses("rnnlm-score model text")


def test_what_it_cannot_do_is_refused(buna, llama):
    buna("rnnlm-export model packed")
    for name in ("model", "packed"):
        for command in (
            f"rnnlm-fit --init={name} text out",
            f"rnnlm-generate {name}",
            f"rnnlm-export --format=onnx {name} out",
        ):
            assert "pretrained model, which only scores" in buna.refuses(command)
    assert "only scores" in buna.refuses("rnnlm-export --format=vosk model out")
    own = DATA / "packed_version_3.safetensors"
    assert "needs a pretrained model" in buna.refuses(f"rnnlm-score --prompt=text {own} text")
