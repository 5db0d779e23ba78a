"""Networks for images, on made-up pictures."""

import re
import struct
import tarfile
import zlib

import numpy as np
import pytest
from conftest import ROOT
from integration.manual import example

RECIPE = ROOT / "egs/cifar10/run.sh"
TRAIN = "nnet-train --use-gpu=no --format=images --xconfig=xconfig"


def write_png(path, pixels):
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(np.uint8).tobytes() for row in pixels)
    content = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"):
        content += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(content)


def write_stripes(folder, name, count, side):
    """Noisy stripes that run across in class 0 and down in class 1."""
    rng = np.random.default_rng(count)
    lines = []
    for index in range(count):
        stripes = (np.arange(side) + rng.integers(4)) // 2 % 2 * 100
        pixels = stripes.reshape((1, side, 1) if index % 2 else (side, 1, 1))
        write_png(folder / f"{name}{index}.png", pixels + rng.integers(100, size=(side, side, 3)))
        lines.append(f"{name}{index}.png\t{index % 2}\n")
    (folder / f"{name}_map.txt").write_text("".join(lines))


def write_xconfig(folder, *layers):
    lines = ["input name=input", *layers, "output-layer name=output dim=2"]
    (folder / "xconfig").write_text("\n".join(lines) + "\n")


def test_a_small_resnet_learns_alike_on_any_number_of_threads(buna, tmp_path):
    write_stripes(tmp_path, "train", 100, 8)
    write_stripes(tmp_path, "test", 20, 8)
    write_xconfig(
        tmp_path,
        "convolution-layer name=stem filters=4 bias=false",
        "batch-norm-layer name=norm activation=relu time-constant=40",
        "residual-block-layer name=block filters=8 stride=2 time-constant=40",
        "image-pool-layer name=pool pool=mean",
    )
    train = f"{TRAIN} --crop=0.8 --mirror --epochs=6 --minibatch-size=20 --learning-rate=0.02"
    for threads in (1, 3):
        buna(f"{train} --measure-train --num-threads={threads} train_map.txt on{threads}")
    assert (tmp_path / "on1/final.model").read_bytes() == (
        tmp_path / "on3/final.model"
    ).read_bytes()

    predict = "cut -f1 test_map.txt | nnet-predict --num-threads=1 {} on1/final.model -"
    assert buna(predict.format("")).stdout.split() == ["0", "1"] * 10
    together, alone = (
        buna(predict.format(f"--output=values --minibatch-size={n}")) for n in (20, 1)
    )
    assert np.loadtxt(alone.stdout.splitlines()) == pytest.approx(
        np.loadtxt(together.stdout.splitlines()), abs=1e-5
    )


def test_the_manuals_network(buna, tmp_path):
    write_stripes(tmp_path, "train", 4, 8)
    (tmp_path / "xconfig").write_text(example("images.md", "Networks for images", "text"))
    assert "5 layers, 10 outputs" in buna(f"{TRAIN} --epochs=1 train_map.txt model").stderr


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (
            "convolution-layer filters=2 size=5 padding=false",
            "a window of 5 does not fit into 4 pixels",
        ),
        ("convolution-layer filters=2 stride=0", "stride is '0', but must be a number from 1"),
        ("convolution-layer filters=2 size=16000", "the output or a window would have more than"),
        ("image-pool-layer maps=4", "maps is 4, but must be from 1 to 3"),
        ("batch-norm-layer per=row", "per is 'row', but must be map or element"),
        ("residual-block-layer filters=2", "filters is 2, but the shortcut has 3 maps"),
    ],
)
def test_a_bad_layer_is_refused_with_its_line(buna, tmp_path, layer, message):
    write_stripes(tmp_path, "train", 2, 4)
    write_xconfig(tmp_path, f"{layer} name=a")
    assert f"xconfig:2: {message}" in buna.refuses(f"{TRAIN} train_map.txt model")


@pytest.mark.parametrize(
    ("net", "parameters"), [("resnet", 465754), ("resnet-sgd", 465754), ("squared-error", 33193)]
)
def test_the_cifar_recipe_runs(buna, tmp_path, net, parameters):
    images = tmp_path / "images"
    images.mkdir()
    write_stripes(images, "train", 4, 32)
    write_stripes(images, "test", 2, 32)
    (images / "CIFAR-10_mean.xml").write_text(
        "<opencv_storage><Channel>3</Channel><Row>32</Row><Col>32</Col>"
        f"<MeanImg><data>{'100 ' * 3072}</data></MeanImg></opencv_storage>"
    )
    with tarfile.open(tmp_path / "cifar10-jpeg.tar.xz", "w:xz") as archive:
        archive.add(images, ".")
    data = "images" if net == "resnet-sgd" else "."
    result = buna(f"{RECIPE} --data {data} --net {net} --epochs 1 --dir exp --use-gpu no")
    assert f" {parameters} parameters" in result.stderr
    assert re.search(r"top-5 accuracy: \S+\ntest accuracy: \d+\.\d%\n$", result.stdout)
