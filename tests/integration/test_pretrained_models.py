"""GPT-2 and SmolLM2 from the hub, beside the libraries that they were made for."""

import ctypes
import json
import lzma
import random
import shlex
import unicodedata
from pathlib import Path

import pytest
from conftest import BUILD
from integration.torch_environment import torch_python
from results import scores, summary
from tiny_transformers import Transformer

GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"
# As Qwen2 and Llama 3 split text, but for the number of digits.
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TYPED = [
    "It's 3:45 p.m.  — “naïve” <|endoftext|> 你好 🙂",
    " leading space",
    "",
    "The report said that " * 40,
]


@pytest.fixture(scope="module")
def tools():
    python = torch_python()

    def call(shell, *arguments):
        command = [python, Path(__file__).with_name("huggingface_tools.py"), *arguments]
        return json.loads(shell(shlex.join(map(str, command))).stdout)

    return call


def write_lines(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_scores_are_those_of_transformers_and_int8_keeps_them(buna, tools, shared, name):
    folder = tools(buna, "download", name)
    with lzma.open(shared / "data/librispeech/dev_other.ref.xz", "rt") as references:
        said = [line.split(" ", 1)[1].strip().capitalize() + "." for line in references][::20]
    write_lines(buna.folder / "few", [*said[:10], *TYPED])
    assert scores(buna, folder, "few") == pytest.approx(
        tools(buna, "scores", folder, "few"), abs=0.01
    )

    write_lines(buna.folder / "said", said)
    buna(f"rnnlm-export --quantize=int8 {folder} int8")
    exact, rounded = (summary(buna, model, "said")["perplexity"] for model in (folder, "int8"))
    assert rounded == pytest.approx(exact, rel=0.015)

    data = shared / "data/librispeech"
    rates = buna(f"""rnnlm-rescore --input=jsonl --reference={data}/clips.ref \
        int8 {data}/clips.whisper.jsonl.xz best""").stdout.splitlines()
    before, after = (float(line.split()[2]) for line in rates[:2])
    assert after < 0.96 * before


def test_settings_act_as_in_transformers(buna, tools):
    shape = {"vocab_size": 49160, "hidden_size": 16, "intermediate_size": 24, "bos_token_id": 1}
    shape |= {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
    llama3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    llama3 |= {"original_max_position_embeddings": 64, "rope_theta": 500.0}
    linear = {"rope_type": "linear", "factor": 2.0, "rope_theta": 50.0}
    models = {
        "qwen2": {"model_type": "qwen2", "eos_token_id": 0},
        "llama3": {
            "model_type": "llama",
            "head_dim": 16,
            "rope_parameters": llama3,
            "eos_token_id": [2, 0],
        },
        "biased": {
            "model_type": "llama",
            "attention_bias": True,
            "mlp_bias": True,
            "rope_parameters": linear,
        },
        "gelu": {
            "model_type": "llama",
            "hidden_act": "gelu_pytorch_tanh",
            "tie_word_embeddings": True,
        },
    }
    write_lines(buna.folder / "text", TYPED)
    tokenizer = Path(tools(buna, "download", SMOL)) / "tokenizer.json"
    specifications = json.dumps({name: shape | settings for name, settings in models.items()})
    wanted = tools(buna, "random_models", specifications, tokenizer, "text")
    assert (buna.folder / "qwen2/model.safetensors.index.json").exists()
    for name in models:
        assert scores(buna, name, "text") == pytest.approx(wanted[name], abs=0.01), name


def random_texts(count):
    """They begin with a space, as buna_model_spell() has it."""
    draw = random.Random(1)
    old = unicodedata.ucd_3_2_0  # later characters depend on each library's version of Unicode
    characters = [chr(c) for c in range(1, 0x20000) if old.category(chr(c)) not in ("Cn", "Cs")]
    spaces = [c for c in characters if c.isspace()] + ["\u180e", "\u200b", "\ufeff"]
    parts = ["'s", "'LL", "'", "the", "The", "ing", "12345", "²", "e\u0301", "...", "<|endoftext|>"]
    parts += ["<|im_start|>", "<tool>", "<tool>s", "café", "\r", "  ", *" " * 6]
    for _ in range(count):
        units = (draw.choice(draw.choice([characters, spaces, parts, parts])) for _ in range(12))
        yield " " + "".join(units).replace("\n", "")


def ids_by_buna(folder, texts):
    library, model = ctypes.CDLL(str(BUILD / "lib/libbuna.so")), ctypes.c_void_p()
    assert library.buna_model_open(bytes(folder), None, ctypes.byref(model)) == 0
    room, count, found = (ctypes.c_int32 * 1000)(), ctypes.c_size_t(), []
    for text in texts:
        places = room, ctypes.c_size_t(len(room)), ctypes.byref(count)
        assert library.buna_model_spell(model, text[1:].encode(), *places) == 0
        found.append([row - 1 for row in room[: count.value]])
    library.buna_model_free(model)
    return found


@pytest.mark.parametrize(("name", "altered"), [(GPT2, False), (SMOL, False), (GPT2, True)])
def test_ids_are_those_of_tokenizers(buna, tools, name, altered):
    tokenizer = json.loads((Path(tools(buna, "download", name)) / "tokenizer.json").read_text())
    if altered:
        split = {
            "type": "Split",
            "pattern": {"Regex": PATTERN},
            "behavior": "Isolated",
            "invert": False,
        }
        steps = [split, tokenizer["pre_tokenizer"] | {"use_regex": False}]
        tokenizer["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
        tokenizer["normalizer"] = {"type": "NFC"}
        tokenizer["model"]["ignore_merges"] = True
        plain = tokenizer["added_tokens"][0] | {"special": False}
        for n, (text, normalized) in enumerate(
            [("<tool>", False), ("<tool>s", False), ("é", True)]
        ):
            number = tokenizer["model"]["vocab"].get(text, 50257 + n)
            tokenizer["added_tokens"].append(
                plain | {"id": number, "content": text, "normalized": normalized}
            )
    folder = buna.folder / "model"
    Transformer("llama", vocab_size=50300, hidden_size=12).save(folder)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    texts = [*random_texts(20_000)]
    write_lines(buna.folder / "text", texts)
    found, wanted = (
        ids_by_buna(folder, texts),
        tools(buna, "ids", folder / "tokenizer.json", "text"),
    )
    assert [text for text, a, b in zip(texts, found, wanted, strict=True) if a != b][:3] == []
