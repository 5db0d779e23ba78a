#!/usr/bin/env python3
"""Times an epoch of nnet-train beside PyTorch, and prints a line of JSON for each network.

  classifiers.py --data DIR [--threads N] [bow] [cnn] [mnist] [resnet]

Run it with a Python that has PyTorch. DIR has imdb/, mnist/ and cifar10/, as the recipes take them.
Both sides get the same cores, have the data in memory, and are timed on their fastest epoch.
The slow networks take only the first samples of the training set. PyTorch has stock layers, with
EmbeddingBag and sparse gradients. Both sides shuffle MNIST; PyTorch's other minibatches are ready
made, and for the ResNet they are noise, so that it is spared the cropping.
"""

import argparse
import json
import lzma
import os
import re
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

ROOT = Path(__file__).resolve().parents[2]
TOKEN = re.compile(r"[^\s;,.?!()]+|[^ ]", re.ASCII)

Minibatch = tuple[tuple[Tensor, ...], Tensor]  # the inputs, and the labels


@dataclass
class Job:
    recipe: str  # of the .conf and the .xconfig
    arguments: list[str]  # nnet-train's further options, and the data
    model: nn.Module
    optimizer: torch.optim.Optimizer
    epoch: Callable[[], Iterable[Minibatch]]


class BagOfWords(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.bag = nn.EmbeddingBag(words, 128, mode="sum", sparse=True)
        nn.init.xavier_uniform_(self.bag.weight)
        self.rest = nn.Sequential(
            nn.Tanh(),
            nn.Linear(128, 128),
            nn.Tanh(),
            nn.Linear(128, 96),
            nn.Tanh(),
            nn.Linear(96, 2),
        )

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        return self.rest(self.bag(ids, offsets[:-1]))


class TextConvolution(nn.Module):
    """The reviews lie end to end, each followed by a row of zeros, as padding would cost more."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words + 1, 128, padding_idx=words, sparse=True)
        nn.init.xavier_uniform_(self.embedding.weight[:words])
        self.convolution = nn.Conv1d(128, 128, 3, padding=1)
        self.rest = nn.Sequential(nn.Tanh(), nn.Linear(128, 96), nn.Linear(96, 2))

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        maps = self.convolution(self.embedding(ids).t())
        reviews = maps.split(offsets.diff().tolist(), dim=1)
        return self.rest(torch.stack([review.max(1).values for review in reviews]))


def normalized_convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = normalized_convolution(inputs, outputs, outputs // inputs)
        self.second = normalized_convolution(outputs, outputs)
        self.shortcut = nn.BatchNorm2d(outputs) if outputs > inputs else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        if self.shortcut is not None:
            x = self.shortcut(nn.functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 0, x.shape[1])))
        return (y + x).relu_()


def imdb(data: Path, work: Path, net: str, samples: int) -> Job:
    vocabulary = data / "imdb/imdb.vocab.xz"
    words = lzma.decompress(vocabulary.read_bytes()).decode().split("\n")
    ids = {word: index for index, word in enumerate(words)}
    lines = lzma.decompress((data / "imdb/imdb.train.txt.xz").read_bytes()).split(b"\n")[:samples]
    (work / "reviews").write_bytes(b"\n".join(lines))
    gap = [len(words) + 1] if net == "cnn" else []
    minibatches: list[Minibatch] = []
    for first in range(0, samples, 128):
        tokens: list[int] = []
        offsets, labels = [0], []
        for line in lines[first : first + 128]:
            text, label = line.decode().lower().replace("<br />", " ").rsplit("|", 1)
            tokens += [ids.get(token, len(words)) for token in TOKEN.findall(text.strip())] + gap
            offsets.append(len(tokens))
            labels.append(int(label))
        minibatches.append(((torch.tensor(tokens), torch.tensor(offsets)), torch.tensor(labels)))
    model = (TextConvolution if net == "cnn" else BagOfWords)(len(words) + 1)
    optimizer = torch.optim.Adagrad(model.parameters(), 0.01, eps=1e-6)
    arguments = ["--format=text", f"--vocabulary={vocabulary}", str(work / "reviews")]
    return Job(f"imdb/conf/{net}", arguments, model, optimizer, minibatches.copy)


def mnist(data: Path, _work: Path) -> Job:
    def read(path: Path, header: int) -> Tensor:
        return torch.frombuffer(bytearray(lzma.decompress(path.read_bytes())), dtype=torch.uint8)[
            header:
        ]

    path = data / "mnist/train-images-idx3-ubyte.xz"
    images = read(path, 16).view(-1, 784) * 0.00391
    labels = read(data / "mnist/train-labels-idx1-ubyte.xz", 8).long()
    model = nn.Sequential(nn.Linear(784, 200), nn.Sigmoid(), nn.Linear(200, 10))
    optimizer = torch.optim.Adam(model.parameters(), 0.001, betas=(0.0, 0.999), fused=True)

    def shuffled() -> Iterable[Minibatch]:
        for samples in torch.randperm(len(labels)).split(754):
            yield (images.index_select(0, samples),), labels[samples]

    return Job("mnist/conf/mlp", ["--format=idx", str(path)], model, optimizer, shuffled)


def resnet(data: Path, work: Path, samples: int = 640) -> Job:
    with tarfile.open(data / "cifar10/cifar10-jpeg.tar.xz") as archive:
        archive.extractall(work, filter="data")
    (map_file,) = work.rglob("train_map.txt")
    map_file.write_text("".join(map_file.read_text().splitlines(keepends=True)[:samples]))
    maps = [16] * 4 + [32] * 3 + [64] * 3
    model = nn.Sequential(
        normalized_convolution(3, 16),
        nn.ReLU(inplace=True),
        *map(Block, maps, maps[1:]),
        nn.AvgPool2d(8),
        nn.Flatten(),
        nn.Linear(64, 10),
    ).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)
    images = torch.randn(samples, 3, 32, 32).contiguous(memory_format=torch.channels_last)
    minibatches: list[Minibatch] = [((x,), torch.randint(10, (len(x),))) for x in images.split(32)]
    return Job(
        "cifar10/conf/resnet",
        ["--format=images", str(map_file)],
        model,
        optimizer,
        minibatches.copy,
    )


JOBS: dict[str, Callable[[Path, Path], Job]] = {
    "bow": lambda data, work: imdb(data, work, "bow", 25000),
    "cnn": lambda data, work: imdb(data, work, "cnn", 2560),
    "mnist": mnist,
    "resnet": resnet,
}


def torch_epoch(job: Job) -> float:
    start = time.perf_counter()
    for inputs, labels in job.epoch():
        job.optimizer.zero_grad()
        nn.functional.cross_entropy(job.model(*inputs), labels).backward()
        job.optimizer.step()
    return time.perf_counter() - start


def our_epochs(job: Job, work: Path, args: argparse.Namespace) -> list[float]:
    recipe = ROOT / "egs" / job.recipe
    command = [
        args.programs / "nnet-train",
        f"--config={recipe}.conf",
        f"--xconfig={recipe}.xconfig",
    ]
    command += [f"--epochs={args.epochs}", f"--num-threads={args.threads}", "--use-gpu=no"]
    command += ["--save-interval=0", "--print-level=2", "--print-args=false"]
    subprocess.run([*command, *job.arguments, work / "model"], check=True)
    lines = (work / "model/metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["seconds"] for line in lines]


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--threads", type=int, default=len(cores))
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("nets", nargs="*", default=list(JOBS))
    args = parser.parse_args()
    os.sched_setaffinity(0, cores[: args.threads])
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.sparse.check_sparse_tensor_invariants.disable()
    for net in args.nets:
        with tempfile.TemporaryDirectory() as work:
            job = JOBS[net](args.data, Path(work))
            ours = min(our_epochs(job, Path(work), args))
        theirs = min(torch_epoch(job) for _ in range(args.epochs))
        result = {
            "net": net,
            "samples": sum(len(labels) for _, labels in job.epoch()),
            "threads": args.threads,
            "pytorch": torch.__version__,
            "pytorch_seconds": round(theirs, 3),
            "buna_seconds": round(ours, 3),
            "speedup": round(theirs / ours, 2),
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
