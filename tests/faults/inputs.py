"""A small file of every kind, for the jobs to read."""

import bz2
import gzip
import lzma
import shutil
from random import Random

import lattice_files
import numpy as np
import toy_text
from conftest import ROOT
from test_images import write_png
from tiny_transformers import Transformer

from .jobs import CLASSIFYING, EGS, FIT, SYMBOLS, Job

DATA = ROOT / "tests/programs/data"
OUTPUT_LAYER = "output-layer name=output dim=2\n"


def lines(items):
    return "".join(f"{item}\n" for item in items)


def symbol_table(words):
    return lines(f"{word} {number}" for number, word in enumerate(words))


def typed_files():
    draw = Random(1)
    ids = [" ".join(str(draw.randrange(4, 50)) for _ in range(6)) for _ in range(20)]
    words = sorted(set(toy_text.text(100, 1).split()))
    special = ["<eps>", "<s>", "</s>", "<brk>"]
    return {
        "train": toy_text.text(60, 1),
        "dev": toy_text.text(8, 2),
        "xconfig": toy_text.XCONFIG.replace("24", "8"),
        "options": "--binary=false\n--scale=2 # why\n",
        "word-list": lines([*words, "queens"]),
        "graph-words": symbol_table(["<eps>", *words, "queens", "#0", "<s>", "</s>"]),
        "ids": lines(f"1.0 {sentence}" for sentence in ids),
        "id-words": symbol_table([*special, *(f"w{i}" for i in range(4, 50))]),
        "keyed-ids": "u1 5 6 7\nu2 9\n",
        "letters": "a b c\ne d\n",
        "words": symbol_table(lattice_files.WORDS),
        "lm.arpa": lattice_files.Trigram(Random(1)).arpa(),
        "lattices": "".join(lattice_files.random_lattice(draw, f"u{n}", 5) for n in range(3)),
        "nbest": "u1-1 1.5 2 a b\nu1-2 1 3 c\nu2-1 0 0 d e\n",
        "reference": "u1 a b\nu2 d\n",
        "lists.tsv": "u1\t-1\ta b\nu1\t-2.5\tc\nu2\t0\td e\n",
        "lists.jsonl": '{"id": "u1", "hypotheses": [{"text": "A b.", "score": -1}]}\n',
        "espnet/logdir/output.1/1best_recog/text": "u1 a b\nu2 d e\n",
        "espnet/logdir/output.1/1best_recog/score": "u1 tensor(-1.)\nu2 tensor(-2.)\n",
        "espnet/logdir/output.1/2best_recog/text": "u1 c\n",
        "espnet/logdir/output.1/2best_recog/score": "u1 tensor(-1.1)\n",
        "phrases": "a b\nc\n",
        "documents/one": toy_text.text(20, 1).replace("\n", ". "),
        "documents/two": lines(f"{one.capitalize()}." for one in toy_text.sentences(20, 2)),
        "recordings": "u1 one\nu2 one\n",
        "u.slf": "U=u\nN=3 L=2\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W=a a=-2 l=-1\nJ=1 S=1 E=2 W=b a=-1\n",
        "slf.scp": "u1 u.slf\nu2 u.slf\n",
        "text/dev.txt": toy_text.text(8, 2),
        "text/news.txt": toy_text.text(30, 1),
        "config/words.txt": symbol_table([*special, "<unk>", *words]),
        "config/oov.txt": "<unk>\n",
        "config/data_weights.txt": "news 2 0.5\n",
        "config/xconfig": toy_text.XCONFIG,
        "exp/config/words.txt": "",
        "exp/info.txt": "num_iters=1\n",
        "exp/1.raw": "",
        "exp/word_embedding.1.mat": "",
        "exp/metrics/dev.1.json": (DATA / "metrics-v1.json").read_text(),
        "bag.xconfig": f"input name=input\nembedding-layer name=w dim=4 pool=sum\n{OUTPUT_LAYER}",
        "rows.xconfig": f"input name=input\n{OUTPUT_LAYER}",
        "reviews": lines(f"a {('bad', 'good')[n % 2]} film {n % 3}|{n % 2}" for n in range(20)),
        "vocabulary": "a\ngood\nbad\n",
        "slots": "2 4 5 1 0\n1 3 1 1\n",
        "more-slots": "3 1 2 5 1 1\n",
        "filelist": "more-slots\nslots\n",
        "ctf": "|features 0 0.5 |labels 1 0\n|labels 0 1 |features 1 0.25\n",
        "fann": "2 1 1\n1\n1\n-1\n0.25\n",
        "libcudann": "3\n1 1 1\n0 1 2\n4\n.5 -.5 1 .25\n",
        "map": "0.png\t0\n1.png\t1\n",
        "mean.xml": "<opencv_storage>\n<Channel>3</Channel>\n<Row>2</Row>\n<Col>2</Col>\n"
        f"<MeanImg><data>\n{'100 ' * 11}90\n</data></MeanImg>\n</opencv_storage>\n",
    }


def write_inputs(buna):
    folder = buna.folder
    for name, text in typed_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    for n in range(2):
        write_png(folder / f"{n}.png", np.random.default_rng(n).integers(255, size=(2, 2, 3)))
    (folder / "G.fst").write_bytes(lattice_files.Trigram(Random(1)).fst())
    shutil.copytree(DATA / "subwords_version_2/model", folder / "subwords")
    Transformer("llama").save(folder / "pretrained")
    lattice_files.make_model(buna, "kaldi", seed=1)
    copy_lattices = (
        f"lattice-lmrescore-kaldi-rnnlm {SYMBOLS} --lm-scale=0"
        " kaldi/word_embedding.final.mat kaldi/final.raw ark:lattices"
    )
    buna(f"""
        {Job("", FIT).command()} --epochs=1 train run
        cp -rL run fit; rm -r fit/best* fit/checkpoint.* fit/*.jsonl fit/report.html
        cp fit/feat_embedding.final.mat features.mat; cp fit/config/features.txt config
        rnnlm-export fit packed
        rnnlm-init --num-words=50 --binary=false xconfig 0.raw.txt 0.mat.txt
        rnnlm-copy --write-parameters=values --sparse-parameters 0.raw.txt 0.raw
        rnnlm-average 0.mat.txt 0.mat
        rnnlm-get-sampling-lm --vocab-size=50 ids sampling.lm
        rnnlm-get-sampling-lm --vocab-size=50 --binary=false ids sampling.lm.txt
        rnnlm-get-sampling-lm ids id-words sampling.arpa
        {EGS} ids ark,scp:egs.ark,egs.scp; {EGS} ids ark,t:egs.txt
        {copy_lattices} ark:lat.ark; {copy_lattices} ark,t:lat.txt
        {CLASSIFYING.command({"out/model": "classified"})}; cp classified/final.model classifier""")
    for name, module in (("dev.gz", gzip), ("dev.bz2", bz2), ("letters.xz", lzma)):
        (folder / name).write_bytes(module.compress((folder / name).with_suffix("").read_bytes()))
