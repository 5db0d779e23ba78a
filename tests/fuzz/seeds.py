"""seeds.py PROGRAMS FOLDER: writes each fuzz target's first inputs and its dictionary.

Every seed is valid. It starts with its format's letter, as in targets/*.cc.
"""

import json
import math
import random
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/programs/data"
MODEL = DATA / "fit_version_1/model"
sys.path.append(str(DATA.parent))

from lattice_files import WORDS, Trigram, random_lattice, write_words  # noqa: E402
from tiny_transformers import CONFIGS, Transformer  # noqa: E402

OUTPUT = "output-layer name=output include-log-softmax=false dim=2 param-stddev=1\n"
NETWORKS = [
    f"input dim=2 name=input\n{layers}\n{OUTPUT}"
    for layers in (
        "fast-lstm-layer name=a cell-dim=1 decay-time=4 ng-affine-options='max-change=1 alpha=2'",
        "fast-lstmp-layer name=a cell-dim=2 recurrent-projection-dim=1 delay=-2",
        "lstm-layer name=a cell-dim=1",
        "lstmp-layer name=a cell-dim=1 recurrent-projection-dim=1 non-recurrent-projection-dim=0",
        "relu-renorm-dropout-layer name=a dim=2 input=Append(0, IfDefined(-1))\n"
        "no-op-component name=b input=Sum([-1], Scale(0.5, IfDefined(Offset(input, -2))))",
        "linear-component name=a dim=1\ntanh-layer name=b dim=1 l2-regularize=0.1\n"
        "dropout-layer name=c dropout-per-dim=true  # a comment",
    )
]
NNET3_CONFIG = """input-node name=input dim=2
component name=a type=AffineComponent input-dim=2 output-dim=2
component name=b type=SigmoidComponent dim=2
component name=c type=GeneralDropoutComponent dim=2 time-period=1
component-node name=a component=a input=input
component-node name=b component=b input=a
component-node name=c component=c input=b
output-node name=output input=c objective=linear
"""
# By the number of their data's shape.
CLASSIFIERS = [
    (0, "dense-layer name=a dim=3 activation=selu\ndense-layer name=b dim=3 share-with=a"),
    (0, "batch-norm-layer name=a\nrelu-layer name=b dim=2 input=Append(input, Sum(a, input))"),
    (1, "fast-lstm-layer name=a cell-dim=2 reverse=true\nsequence-pool-layer name=b pool=last"),
    (1, "dropout-layer name=a input=Append(0, IfDefined(-1))\nsequence-pool-layer name=b"),
    (2, "embedding-layer name=a dim=2 word-dropout=0.1"),
    (3, "sequence-convolution-layer name=a embedding-dim=2 dim=2 width=3 pool=max"),
    (4, "embedding-layer name=a dim=2 pool=mean binary=true\nsequence-pool-layer name=b pool=max"),
    (5, "convolution-layer name=a filters=2 size=3x2 stride=1\nimage-pool-layer name=b size=2"),
    (5, "residual-block-layer name=a filters=3 stride=2 per=element"),
]
IDS = "1 5 6 7\n0.5 5 6 8 9\n2 7 5 6 7 12\n"
LATTICES = "a-1 \n0 1 3 5 1,2\n1 2 3 0 0.5,1\n2 3 0 6\n3 0,1\n\na-2 \n0 1 7 1,2,3_4\n1\n\n"
SLF = """VERSION=1.0
UTTERANCE=key
base=10 tscale=1 start=0 end=3
N=4 L=4
I=0 t=0.00 W=!NULL
I=1 t=0.02 W=a
I=2 t=0.03 W="b\\101"
I=3 t=0.05
J=0 S=0 E=1 a=-3.5 l=-1
J=1 S=0 E=2 a=-2 l=-2 r=-1
J=2 S=1 E=3 W=c a=-1
J=3 S=2 E=3 a=-1
"""
ARPA = """\\data\\
ngram 1=7
ngram 2=3
ngram 3=1

\\1-grams:
-1 </s>
-99 <s> -0.5
-0.7 a -0.2
-0.8 b -0.1
-0.9 c
-1 d
-1 e

\\2-grams:
-0.2 <s> a -0.3
-0.3 a b
-0.4 b </s>

\\3-grams:
-0.1 <s> a b

\\end\\
"""
REVIEWS = "A good film.<br />See it!|1\nNot (very) good|0\n"
CTF = "|features 0:1 3:2 |labels 1:1\n|features 1:1 |labels 0:1 |# note\n"
FANN = "2 4 2\n1 2 3 4\n0 1\n0.5 0 0 1\n1 0\n"
MEAN = """<?xml version="1.0"?>
<opencv_storage><Channel>1</Channel><Row>2</Row><Col>2</Col>
<MeanImg><data>1 2.5 3 4</data></MeanImg></opencv_storage>
"""


class Workshop:
    """Runs Buna's programs in a folder."""

    def __init__(self, programs, folder):
        self.programs, self.folder = Path(programs).resolve(), Path(folder)
        write_words(self.folder / "words", WORDS)

    def __call__(self, command, result="out", **files):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        program, *args = command.split()
        args = [MODEL if arg == "MODEL" else arg for arg in args]
        subprocess.run(
            [self.programs / program, *args], cwd=self.folder, check=True, capture_output=True
        )
        return (self.folder / result).read_bytes()


def ints(*values):
    """As Kaldi's binary form has them."""
    return b"".join(struct.pack("<bi", 4, value) for value in values)


def unframed(safetensors):
    """The form that safetensors_file() takes, with no checksum to refuse each mutation."""
    end = 8 + int.from_bytes(safetensors[:8], "little")
    header = safetensors[8:end].strip().replace(b'"checksum":', b'"unused":')
    return header + b"\n" + safetensors[end:]


def streams(_):
    header = struct.pack("<ffii", -1, 2, 2, 1)
    matrices = [
        b" [\n 1 2.5\n 3 -4 ]\n",
        b"\0BFM " + ints(1, 2) + struct.pack("<2f", 1, 2),
        b"\0BDM " + ints(2, 1) + struct.pack("<2d", 1, 2),
        b"\0BCM " + header + struct.pack("<4H2B", 0, 9, 99, 999, 3, 200),
        b"\0BCM2 " + header + bytes(4),
        b"\0BCM3 " + header + bytes(2),
    ]
    one = struct.pack("<bf", 4, 1)
    yield from (b"m" + matrix for matrix in matrices)
    yield b"a" + b"".join(b"key " + matrix for matrix in matrices)
    yield "f<Int> 3 <Float> 1.5 <Bool> T <Ints> [ 1 2 ] <Vector> [ 1.5 ] <Line> a b\n<End>\n"
    yield b"f\0B<Float> " + one + b"<Ints> " + ints(1) + b"1234<Vector> FV " + ints(0) + b"<End> "
    yield "ca file.ark:12\nb gunzip -c b.gz |\nc -\n"
    yield "rark,bg,p:cat file |"
    yield "wark,scp,t,f:| gzip,file.scp"
    yield "o--flag\n--count=3 # note\n--learning_rate=1e-3\n--name=a b\n--old.x=1\n--seed=7\n"


def networks(make):
    for config in (*NETWORKS, NNET3_CONFIG):
        for binary in ("true", "false"):
            model = make(f"rnnlm-init --binary={binary} config out", config=config)
            yield from (b"n" + model, b"d" + model)


def examples(make):
    make("rnnlm-get-sampling-lm --vocab-size=13 ids out", ids=IDS)
    sizes = "--vocab-size=13 --num-chunks-per-minibatch=2 --chunk-length=6 --min-split-context=1"
    for model in ("", "out"):
        for form in ("ark", "ark,t"):
            command = f"rnnlm-get-egs {sizes} --num-samples=5 {model} ids {form}:egs"
            yield b"e" + make(command, "egs", ids="1 5 6\n")


def configs(_):
    yield from ("n" + config for config in (*NETWORKS, NNET3_CONFIG))
    for shape, layers in CLASSIFIERS:
        yield f"c{shape}input name=input\n{layers}\noutput-layer name=output dim=2\n"
    yield "c0input name=input scale=2\noutput name=output objective=tanh-error activation=tanh\n"
    yield "l--learner=adam\n--learning-rate=0.5x3,0.1/sample\n--momentum=500/tau\n--prune=0.5\n"
    yield "l--learner=muon\n--weight-decay=0.1\n--groups=lstm* learner=adagrad l1=1e-7 proximal\n"
    yield "l--backstitch-scale=0.3\n--clip=1\n--max-change=2\n--noise=0.01\n--l2=1e-5\n"
    yield "s0.5x3,0.3x2.5,0.1/32@1000"


def binary_lattice(arc_type, cost):
    """With an arc for each frame, and a symbol table."""

    def text(word):
        return struct.pack("<i", len(word)) + word

    data = b"\xd6\xfd\xb2\x7e" + text(b"vector") + text(arc_type)
    data += struct.pack("<iiQqqq", 2, 1, 3, 0, 3, 0)
    data += bytes(4) + text(b"name") + struct.pack("<qq", 1, 1) + text(b"<eps>") + bytes(8)
    for state, word in enumerate((5, 0)):
        data += struct.pack(f"<2{cost}qii2{cost}i", math.inf, math.inf, 1, 7, word, 1, 2, state + 1)
    return data + struct.pack(f"<2{cost}q", 0, 0, 0)


def binary_copy(make, archive):
    command = "rnnlm-rescore --old-lm=arpa --words=words MODEL ark:text ark:out"
    return make(command, arpa=ARPA, text=archive)


def lattices(make):
    for archive in (LATTICES, random_lattice(random.Random(0), "key", 4)):
        yield from ("l" + archive, b"l" + binary_copy(make, archive))
    yield b"lkey " + binary_lattice(b"lattice4", "f")
    yield b"lkey " + binary_lattice(b"lattice8", "d")
    yield b"g" + Trigram(random.Random(0)).fst()


def hypotheses(make):
    yield "s" + SLF
    yield "s# Lattice generated by PocketSphinx\nN=2 L=1\nI=0 W=a\nI=1 W=</s>\nJ=0 S=0 E=1 a=-4\n"
    yield "nkey-1 1.5 20 a b\nkey-2 2 19 <s> a new </s>\nother-1 0 0\n"
    yield from ("a" + LATTICES, b"a" + binary_copy(make, LATTICES))
    yield "rkey a b new\nother <s> c\n"
    yield "ukey talk 0.0 1.5\nother talk\n"


def lists(_):
    yield 'tid\tscore\ttext\tn\nk\t-1.5\tA, b-c $1.50\t1\nk\t-2\t"""a"" 1990s"\t2\no\t0\t\t3\n'
    yield 'j{"id": "k", "hypotheses": [{"text": "a B.", "score": -1, "total": [1]}]}\n'
    yield 'j{"id": 7, "hypotheses": [{"text": "a \\u00e9"}, {"text": "", "scores": {}}]}\n'
    yield "ek A B\no\n\fk tensor(-1.5)\no tensor(-2, device='cuda:0')\n"


def text(make):
    yield from (letter + ARPA for letter in "oaA")
    factors = "--vocab-size=13 --unigram-factor=1 --bos-factor=1 --discounting-constant=0.2"
    for binary in ("true", "false"):
        yield b"s" + make(f"rnnlm-get-sampling-lm {factors} --binary={binary} ids out", ids=IDS)
    yield "t\ufeff<s> a b </s> c à\r\n\nd <unk> e"
    yield "p# Dr. Lee\u2019s $3.50\n> - wrapped-\nline\u2014\u201cWhy?\u201d\n\n1. U.S. [x]\n"
    yield "p你好。好"
    yield "i1 5 6 7 8 9 5 6 7 8 9 5 6\n0.5 5 2 6\n"
    yield "kkey 5 6 12\nother\n"
    yield from ("wcat\ncàts\n<unk>\n", b"w" + (MODEL / "config/words.txt").read_bytes())
    yield b"f" + (MODEL / "config/features.txt").read_bytes()
    yield b"F" + (MODEL / "word_feats.txt").read_bytes()
    yield "u" + "".join(f"{word} 0.{word}\n" for word in range(10))
    yield "dtrain 2 0.5\nmore text 1 1\n"
    yield "ca 3\nnew 1\n</s> 2\n"


def carpa(_):
    def node(log_prob, *children):
        return struct.pack(f"<ffi{len(children)}i", log_prob, -0.5, len(children) // 2, *children)

    leaf = int.from_bytes(struct.pack("<f", -1), "little", signed=True)
    # The first node reaches the second directly, and the third by the overflow table.
    nodes = node(-1, 5, 2 * 9 + 1, 6, -1, 7, leaf) + node(-2, 6, leaf) + node(-3)
    words = struct.unpack("<17i", nodes)
    unigrams, overflow, info = [0, 1, 15, 0, 15, 1, 10, 15, 15, 15], [15], ints(1, 2, 4, 3)
    yield (
        (b"c\0B<ConstArpaLm> <LmInfo> " + info + b"</LmInfo> <LmStates> ")
        + (struct.pack("<bq", 8, len(words)) + nodes + b"</LmStates> <LmUnigram> ")
        + (ints(10) + struct.pack("<10q", *unigrams) + b"</LmUnigram> <LmOverflow> ")
        + (ints(1) + struct.pack("<q", *overflow) + b"</LmOverflow> </ConstArpaLm> ")
    )
    yield b"c\0B" + info + b"".join(ints(len(t), *t) for t in (words, unigrams, overflow))


def models(make):
    for quantize, normalize in (("none", b"0"), ("int8", b"1")):
        packed = unframed(make(f"rnnlm-export --quantize={quantize} MODEL out"))
        yield from (b"p" + normalize + packed, b"e" + packed)
    for packed in sorted(DATA.glob("**/packed*.safetensors")):
        yield b"p0" + unframed((DATA / packed).read_bytes())
    for checkpoint in (MODEL / "checkpoint.safetensors", DATA / "checkpoint_version_2.safetensors"):
        yield b"c" + unframed(checkpoint.read_bytes())
    header = b'{"__metadata__":{"k":"v"},"a":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]}}'
    yield b"s" + struct.pack("<Q", 88) + header.ljust(88) + bytes(8)
    yield b"j" + (MODEL / "model.json").read_bytes()
    yield b"r" + (DATA / "metrics-v1.json").read_bytes()
    yield b"g" + (DATA / "training-v1.json").read_bytes()
    yield b"o" + (MODEL / "special_symbol_opts.txt").read_bytes()
    yield "u<unk>\n"


def huggingface(_):
    for kind in CONFIGS:
        yield "h" + json.dumps(Transformer(kind).config)
    steps = [
        {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": r"\p{L}+|\s+(?!\S)"}},
        {"type": "Digits"},
        {"type": "ByteLevel"},
    ]
    yield "t" + json.dumps(
        {
            "normalizer": {"type": "NFC"},
            "added_tokens": [{"id": 5, "content": "<x>"}],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "model": {"vocab": {"t": 0, "h": 1, "th": 2, "Ġ": 3}, "merges": ["t h"]},
        }
    )


def classifiers(make):
    yield from ("c0" + CTF, "c3" + CTF, "f0" + FANN, "t0" + REVIEWS, "t3" + REVIEWS, "t1a b\n\n")
    yield "c10 |features 1 2 |labels 0 1\n0 |features 3 4\n1 |features 5 6 |labels 1 0\n2 |x\n"
    yield "c0|features 1 2 |labels 0:0.5 1:0.5\n"
    yield "s03 0 4 2 1 1\n0 1 0\n"
    yield from (
        b"i" + choice + b"\0\0\x08\x03" + struct.pack(">3i", 2, 2, 3) + bytes(12)
        for choice in (b"0", b"3")
    )
    yield b"I\0\0\x08\x01\0\0\0\x02\1\0"
    yield from ("m0a.png\t1\n.../a.png 0\n", "m3a.png\t1\n", "x" + MEAN, "va\ngood\n")
    yield "l3\n4 1 2\n0 1 2\n9\n1 2 3 4 0.5\n1 0\n-1 0\n"
    yield b"p" + struct.pack("<iIQ6f", 0, 4, 6, *range(6))
    yield b"p" + struct.pack("<iIQ2f5i", 0, 4, 2, 1, 2, 0, 1, 2, 0, 2)
    yield b"p" + struct.pack("<iIQ2f6i", 0, 4, 2, 1, 2, 0, 1, 0, 1, 1, 2)
    lstm = "embedding-layer name=words dim=2\nfast-lstm-layer name=a cell-dim=1\n"
    trainings = [
        (REVIEWS, "text --word-ngrams=2 --ngram-buckets=3", lstm + "sequence-pool-layer name=b"),
        (CTF, "ctf", "dense-layer name=a dim=2"),
        (FANN, "fann --image-shape=2x2x1 --mean-file=mean", CLASSIFIERS[-2][1]),
    ]
    for number, (data, options, layers) in enumerate(trainings):
        xconfig = f"input name=input\n{layers}\noutput-layer name=output dim=2\n"
        command = f"nnet-train --use-gpu=no --epochs=1 --xconfig=xconfig --format={options}"
        files = {"data": data, "xconfig": xconfig, "mean": MEAN}
        yield b"M" + unframed(make(f"{command} data {number}", f"{number}/final.model", **files))


# Each target's seeds, and the sources whose string literals make its dictionary.
TARGETS = {
    streams: "io/**/*.cc matrix/matrix_io.cc",
    networks: "formats/kaldi/*.cc nnet/config/descriptor.cc",
    examples: "rnnlm/examples/example.cc",
    configs: "nnet/**/*.cc formats/kaldi/*.cc classify/**/*.cc learn/**/*.cc",
    lattices: "lat/formats/*.cc",
    hypotheses: "lat/formats/*.cc text/words/symbols.h",
    lists: "rescore/lists/*_lists.cc text/words/symbols.h",
    text: "text/**/*.cc ngram/*.cc",
    carpa: "lat/old_lm/*.cc",
    models: "formats/packed/*.cc formats/directory/*.cc fit/records/*.cc io/safetensors.cc",
    huggingface: "formats/huggingface/*.cc text/tokenizer/*.cc",
    classifiers: "classify/**/*.cc",
}
BINARY_EDGES = [
    *(struct.pack("<i", value) for value in (-1, 1 << 20, 2**31 - 1, -(2**31))),
    *(struct.pack("<f", value) for value in (1e-45, 1e30, 3e38, -3e38, math.inf, math.nan)),
]


def dictionary(patterns):
    found = [list((ROOT / "src").glob(pattern)) for pattern in patterns.split()]
    assert all(found), f"one of {patterns} names no source"
    paths = [path for some in found for path in some]
    code = b"".join(re.sub(rb"#include.*", b"", path.read_bytes()) for path in paths)
    words = {*re.findall(rb'"([\w<>/!=.-]{2,40})"', code), *BINARY_EDGES}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in w) + '"\n' for w in sorted(words))


def write_seeds(programs, folder, target):
    """Returns their paths."""
    (folder / target.__name__).mkdir(parents=True, exist_ok=True)
    paths = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(target(Workshop(programs, scratch))):
            paths.append(folder / target.__name__ / f"seed-{number}")
            paths[-1].write_bytes(seed.encode() if isinstance(seed, str) else seed)
    return paths


if __name__ == "__main__":
    for target, sources in TARGETS.items():
        write_seeds(sys.argv[1], Path(sys.argv[2]), target)
        (Path(sys.argv[2]) / f"{target.__name__}.dict").write_text(dictionary(sources))
