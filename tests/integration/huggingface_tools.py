"""What test_pretrained_models.py runs in the environment that has PyTorch and transformers.

huggingface_tools.py FUNCTION ARGUMENT...: prints the result as JSON.
"""

import json
import sys
from pathlib import Path

import huggingface_hub
import tokenizers
import torch
import transformers


def lines_of(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def download(name):
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return huggingface_hub.snapshot_download(name, allow_patterns=files)


def ids(tokenizer_file, text):
    tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file)
    tokenizer.encode_special_tokens = True
    return [tokenizer.encode(line, add_special_tokens=False).ids for line in lines_of(text)]


@torch.inference_mode()
def scores(folder, text):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    found = []
    for line in ids(f"{folder}/tokenizer.json", text):
        logits = model(torch.tensor([[model.config.bos_token_id, *line]])).logits[0]
        found.append(logits.log_softmax(1)[range(len(line)), line].sum().item())
    return found


def random_models(specifications, tokenizer_file, text):
    """Saves each as the library does, and scores the text."""
    found = {}
    for folder, settings in json.loads(specifications).items():
        torch.manual_seed(1)
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(**settings)
        )
        for name, values in model.named_parameters():
            torch.nn.init.normal_(values, "norm" in name, 0.2)
        model.half().save_pretrained(folder, max_shard_size="1MB")
        (Path(folder) / "tokenizer.json").symlink_to(tokenizer_file)
        found[folder] = scores(folder, text)
    return found


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
