"""Hugging Face folders with random weights, and their scores by the models' formulas in NumPy."""

import collections
import itertools
import json
import re
import struct

import numpy as np
import toy_text

CONTEXT = 48
# GPT-2's pattern, as far as the tests' texts need it.
PIECES = re.compile(r"'(?:[stmd]|re|ve|ll)| ?[^\W\d]+| ?\d+| ?[^\s\w]+|\s+(?!\S)|\s+")
VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
LETTERS = {byte: chr(byte) for byte in VISIBLE}
LETTERS |= {byte: chr(256 + n) for n, byte in enumerate(sorted(set(range(256)) - set(VISIBLE)))}

CONFIGS = {
    "gpt2": {"n_embd": 72, "n_head": 3, "n_layer": 2, "n_positions": CONTEXT, "n_inner": 80},
    "llama": {
        "hidden_size": 72,
        "intermediate_size": 36,
        "num_hidden_layers": 2,
        "num_attention_heads": 6,
        "num_key_value_heads": 2,
        "max_position_embeddings": CONTEXT,
        "rope_theta": 100.0,
        "rms_norm_eps": 1e-3,
        "tie_word_embeddings": True,
    },
}
CONFIGS["qwen2"] = CONFIGS["llama"] | {"head_dim": 10, "tie_word_embeddings": False}


def merged(tokens, pair):
    result = []
    for token in tokens:
        if result and (result[-1], token) == pair:
            result[-1] += token
        else:
            result.append(token)
    return result


def pieces_of(text):
    return [[LETTERS[byte] for byte in piece.encode()] for piece in PIECES.findall(text)]


def learn_merges(count):
    pieces, merges = pieces_of(" ".join(toy_text.sentences(20, 0))), []
    for _ in range(count):
        pairs = collections.Counter(pair for one in pieces for pair in itertools.pairwise(one))
        merges.append(pairs.most_common(1)[0][0])
        pieces = [merged(piece, merges[-1]) for piece in pieces]
    return merges


MERGES = learn_merges(50)
TOKENS = [*LETTERS.values(), *map("".join, MERGES), "<|end|>"]
START = len(TOKENS) - 1
TOKENIZER = {
    "added_tokens": [{"id": START, "content": "<|end|>", "special": True}],
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
    "model": {"vocab": {token: n for n, token in enumerate(TOKENS)}, "merges": MERGES},
}


def encode(text):
    pieces = pieces_of(text)
    for pair in MERGES:
        pieces = [merged(piece, pair) for piece in pieces]
    return [TOKENS.index(token) for piece in pieces for token in piece]


def as_sentence(text):
    return text[:1].upper() + text[1:].lower() + "." if text else ""


def write_tensors(path, tensors, dtype="F32"):
    header, data = {}, b""
    for name, values in tensors.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        stored = (stored.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else stored
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def log_softmax(x):
    x = x - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


class Transformer:
    """Its weights are exact in either half precision."""

    def __init__(self, kind, **settings):
        self.is_gpt2 = kind == "gpt2"
        self.config = {"model_type": kind, "vocab_size": len(TOKENS) + 3, "eos_token_id": START}
        self.config |= CONFIGS[kind] | settings
        self.tensors = {}
        self.log_probs([START])  # which makes them

    def tensor(self, name, *shape, mean=0.0):
        if name not in self.tensors:
            random = np.random.default_rng(len(self.tensors))
            self.tensors[name] = np.round(random.normal(mean, 0.12, shape) * 64) / 64
        return self.tensors[name]

    def linear(self, name, x, outputs, bias=False):
        if self.is_gpt2:
            y = x @ self.tensor(f"{name}.weight", x.shape[1], outputs)
        else:
            y = x @ self.tensor(f"{name}.weight", outputs, x.shape[1]).T
        return y + self.tensor(f"{name}.bias", outputs) if bias or self.is_gpt2 else y

    def norm(self, name, x):
        x = x - x.mean(1, keepdims=True) if self.is_gpt2 else x
        x = x / np.sqrt((x * x).mean(1, keepdims=True) + self.config.get("rms_norm_eps", 1e-5))
        x = x * self.tensor(f"{name}.weight", x.shape[1], mean=1)
        return x + self.tensor(f"{name}.bias", x.shape[1]) if self.is_gpt2 else x

    def attend(self, queries, keys, values, dim):
        steps = len(queries)
        q, k, v = (x.reshape(steps, -1, dim).swapaxes(0, 1) for x in (queries, keys, values))
        if not self.is_gpt2:
            frequencies = self.config["rope_theta"] ** (-np.arange(0, dim, 2) / dim)
            turns = np.exp(1j * np.outer(np.arange(steps), frequencies))
            q, k = ((x[..., : dim // 2] + 1j * x[..., dim // 2 :]) * turns for x in (q, k))
        k, v = (np.repeat(x, len(q) // len(x), 0) for x in (k, v))
        scores = (q @ k.conj().swapaxes(1, 2)).real / np.sqrt(dim)
        weights = np.exp(log_softmax(np.where(np.tri(steps), scores, -1e9)))
        return (weights @ v).swapaxes(0, 1).reshape(steps, -1)

    def gpt2_block(self, name, x):
        dim = x.shape[1]
        parts = self.linear(f"{name}.attn.c_attn", self.norm(f"{name}.ln_1", x), 3 * dim)
        means = self.attend(*np.split(parts, 3, 1), dim // self.config["n_head"])
        x = x + self.linear(f"{name}.attn.c_proj", means, dim)
        h = self.linear(f"{name}.mlp.c_fc", self.norm(f"{name}.ln_2", x), self.config["n_inner"])
        h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
        return x + self.linear(f"{name}.mlp.c_proj", h, dim)

    def llama_block(self, name, x):
        heads, key_heads = (self.config[f"num_{of}_heads"] for of in ("attention", "key_value"))
        dim, bias = x.shape[1], self.config["model_type"] == "qwen2"
        head_dim = self.config.get("head_dim", dim // heads)
        y = self.norm(f"{name}.input_layernorm", x)
        parts = [
            self.linear(f"{name}.self_attn.{part}_proj", y, count * head_dim, bias)
            for part, count in (("q", heads), ("k", key_heads), ("v", key_heads))
        ]
        x = x + self.linear(f"{name}.self_attn.o_proj", self.attend(*parts, head_dim), dim)
        y = self.norm(f"{name}.post_attention_layernorm", x)
        gate, up = (
            self.linear(f"{name}.mlp.{part}_proj", y, self.config["intermediate_size"])
            for part in ("gate", "up")
        )
        return x + self.linear(f"{name}.mlp.down_proj", gate / (1 + np.exp(-gate)) * up, dim)

    def log_probs(self, ids):
        """Of every token after each of these."""
        shape = self.config["vocab_size"], self.config.get("n_embd") or self.config["hidden_size"]
        table = self.tensor("wte.weight" if self.is_gpt2 else "model.embed_tokens.weight", *shape)
        x = table[ids]
        if self.is_gpt2:
            x = x + self.tensor("wpe.weight", self.config["n_positions"], shape[1])[: len(ids)]
            for block in range(self.config["n_layer"]):
                x = self.gpt2_block(f"h.{block}", x)
        else:
            for block in range(self.config["num_hidden_layers"]):
                x = self.llama_block(f"model.layers.{block}", x)
        if not self.config.get("tie_word_embeddings", True):
            table = self.tensor("lm_head.weight", *shape)
        return log_softmax(self.norm("ln_f" if self.is_gpt2 else "model.norm", x) @ table.T)

    def terms(self, text, before=""):
        """Each token's score. A full context gives way to its last half."""
        context = self.config.get("n_positions") or self.config["max_position_embeddings"]
        windows, ids = [[START]], encode(before) + encode(text)
        for token in ids[:-1]:
            last = windows[-1]
            windows.append(
                [*([START, *last[-(context // 2) :]] if len(last) == context else last), token]
            )
        rows, terms = [], []
        for window, token in reversed([*zip(windows, ids, strict=False)][len(encode(before)) :]):
            if len(rows) != len(window) + 1:
                rows = self.log_probs(window)
            rows = rows[: len(window)]
            terms.append(rows[-1, token])
        return terms[::-1]

    def score(self, text, before=""):
        return sum(self.terms(text, before))

    def save(self, folder, dtype="F32", shards=1):
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(self.config))
        (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
        if shards == 1:
            write_tensors(folder / "model.safetensors", self.tensors, dtype)
            return self
        files = {name: f"model-{n % shards}.safetensors" for n, name in enumerate(self.tensors)}
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
        for file in set(files.values()):
            own = {name: values for name, values in self.tensors.items() if files[name] == file}
            write_tensors(folder / file, own, dtype)
        return self
