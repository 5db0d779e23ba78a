"""rnnlm-export's files in the real ONNX Runtime, sherpa-onnx, Kaldi and Vosk."""

import ast
import json
import math
import random
import shlex
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from layer_examples import EXAMPLES, xconfig
from manual import ROOT, example
from programs import toy_text
from results import metrics
from test_scoring import PackedFile

HERE = Path(__file__).parent
# The verb agrees with the subject in the first. The recognisers below prefer the second.
RIGHT, WRONG = (f"the cats by the old river {verb} all day long" for verb in ("sleep", "sleeps"))
PER_WORD = "rnnlm-score --per-word --normalize-probs=false"

# Between the input and the output layer; and the operators that the LSTMs must become.
NETWORKS = {
    "none": ([], []),
    "plain": (["fast-lstm-layer name=a cell-dim=7", "lstm-layer name=b cell-dim=6"], ["LSTM"] * 2),
    "decaying": (
        [
            "fast-lstm-layer name=a cell-dim=7 decay-time=4",
            "lstm-layer name=b cell-dim=6 decay-time=5 delay=-2",
        ],
        ["Scan"] * 2,
    ),
    "projected": (
        [
            "relu-renorm-layer name=a dim=12 input=Append(0, IfDefined(-1))",
            "fast-lstmp-layer name=b cell-dim=10 recurrent-projection-dim=3 delay=-3",
            "lstmp-layer name=c cell-dim=8 input=Append(b, IfDefined(Offset(input, -2)), a)",
        ],
        ["Scan"] * 2,
    ),
    "spliced": (
        [
            "tanh-layer name=a dim=8 input=Sum(input, IfDefined(Offset(input, -3)))",
            "sigmoid-renorm-layer name=b dim=8 target-rms=0.5 input=Append(0, IfDefined(-2))",
            "dropout-layer name=c dropout-proportion=0.25",
            "no-op-component name=d input=Sum(c, Scale(0.5, input), IfDefined(Offset(a, -1)))",
            "linear-component name=e dim=5",
        ],
        [],
    ),
}


@pytest.fixture(scope="module")
def python():
    """An interpreter that has the consumers' packages."""
    venv = ROOT / "build/export-venv"
    if not venv.exists():
        subprocess.run(["/usr/bin/python3", "-m", "venv", venv], check=True)
    packages = ["-r", HERE / "export-requirements.txt", "-c", HERE / "constraints.txt"]
    subprocess.run([venv / "bin/pip", "install", "-q", "--no-compile", *packages], check=True)
    return venv / "bin/python"


@pytest.fixture(scope="module")
def tool_process(python):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, HERE / "onnx_tools.py"], text=True, **pipes) as process:
        yield process


@pytest.fixture
def tools(tool_process, tmp_path):
    """Calls a function of onnx_tools.py in the test's folder."""

    def call(function, *arguments):
        print(json.dumps([str(tmp_path), function, arguments]), file=tool_process.stdin, flush=True)
        reply = json.loads(tool_process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    return call


@pytest.fixture
def run_python(buna, python):
    def run(code):
        (buna.folder / "example.py").write_text(code)
        return buna(f"{shlex.quote(str(python))} example.py").stdout.strip()

    return run


@pytest.fixture
def toy(tmp_path):
    """Text to train on, a small network, and a second of noise."""
    (tmp_path / "train.txt").write_text(toy_text.text(3000, 1), encoding="utf-8")
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    with wave.open(str(tmp_path / "speech.wav"), "wb") as audio:
        audio.setparams((1, 2, 16000, 0, "NONE", ""))
        audio.writeframes(random.Random(1).randbytes(32000))
    return "rnnlm-fit --num-threads=1 --xconfig=xconfig --epochs=8 --dropout=0 --minibatch-size=128"


def score(buna, model, sentences, flags=""):
    (buna.folder / "sentences").write_text("".join(f"{s}\n" for s in sentences), encoding="utf-8")
    return [float(x) for x in buna(f"rnnlm-score {flags} {model} sentences").stdout.split()]


def check_both_forms(tools, ids, expected, tolerance=1e-4):
    """The last two sentences must be empty, so that a batch is."""
    assert tools("score_offline", "lm", [ids[:-2], ids[-2:]]) == pytest.approx(
        expected, abs=tolerance
    )
    stepwise, piecewise = tools("score_streaming", "lm", ids)
    assert stepwise == pytest.approx(expected, abs=tolerance)
    long = [value for value, tokens in zip(expected, ids, strict=True) if len(tokens) >= 4]
    assert piecewise == pytest.approx(long, abs=tolerance)


def fit_example(buna, layers, input_options=""):
    """Trains m, and returns its dev sentences, two empty ones, and the word ids of them all."""
    dev = toy_text.sentences(8, 2)
    (buna.folder / "xconfig").write_text(xconfig(layers).replace("\n", f" {input_options}\n", 1))
    (buna.folder / "train").write_text(toy_text.text(100, 1), encoding="utf-8")
    (buna.folder / "dev").write_text("\n".join(dev), encoding="utf-8")
    buna("rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --epochs=5 --dev=dev train m")
    listed = (buna.folder / "m/config/words.txt").read_text(encoding="utf-8").split()[::2]
    sentences = [*dev, "", ""]
    return sentences, [[listed.index(word) for word in line.split()] for line in sentences]


@pytest.mark.parametrize("layers", EXAMPLES, ids=lambda layers: layers.split()[0])
def test_onnx_runtime_agrees_with_both_executors_on_every_kind(buna, tools, layers):
    sentences, ids = fit_example(buna, layers)
    buna("rnnlm-export --format=onnx m lm")
    check_both_forms(tools, ids, score(buna, "m", sentences))
    # Training evaluates with the executor for sequences.
    total = sum(tools("score_offline", "lm", [ids[:-2]]))
    best = min(line["dev_perplexity"] for line in metrics(buna.folder / "m"))
    assert math.exp(-total / sum(len(s) + 1 for s in ids[:-2])) == pytest.approx(best, rel=1e-3)


def test_onnx_runtime_finds_the_ngrams_of_the_input(buna, tools):
    layers = "fast-lstm-layer name=a cell-dim=7 input=Append(0, IfDefined(-2))"
    sentences, ids = fit_example(buna, layers, "ngrams=60 ngram-order=4")
    assert "ngrams.keys" in buna("rnnlm-info --parts m").stdout
    buna("rnnlm-export --format=onnx m lm")
    check_both_forms(tools, ids, score(buna, "m", sentences))


def test_onnx_runtime_takes_an_output_table_and_bias(buna, tools):
    sentences, ids = fit_example(buna, "fast-lstm-layer name=a cell-dim=7")
    buna("rnnlm-export m tied")
    file = PackedFile(buna.folder / "tied")
    words = file.model["vocabulary"]["size"]
    file.model["output_table"] = {"rows": words, "int8": False, "has_features": False}
    for name, shape in ("output_table.values", [words, 5]), ("output_bias", [words]):
        file.add(name, np.random.default_rng(1).normal(size=shape))
    file.write(buna.folder / "untied")
    expected = score(buna, "untied", sentences)
    assert expected != pytest.approx(score(buna, "tied", sentences), abs=1)
    buna("rnnlm-export --format=onnx untied lm")
    check_both_forms(tools, ids, expected, tolerance=1e-3)
    assert "output table" in buna.refuses("rnnlm-fit --init=untied train adapted")


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_runtime_scores_as_buna_does(buna, tools, name):
    layers, recurrences = NETWORKS[name]
    words = ["<eps>", "<s>", "</s>", "<brk>", "<unk>", *"abcdefgh"]
    config = buna.folder / "m/config"
    config.mkdir(parents=True)
    (config / "words.txt").write_text("".join(f"{w} {i}\n" for i, w in enumerate(words)))
    output = "output-layer name=output dim=8 include-log-softmax=false param-stddev=0.5"
    (config / "xconfig").write_text("\n".join(["input dim=8 name=input", *layers, output]))
    buna(
        f"rnnlm-init --num-words={len(words)} m/config/xconfig m/final.raw"
        " m/word_embedding.final.mat; rnnlm-export m packed\n"
        "rnnlm-export --format=onnx m lm; rnnlm-export --format=onnx packed same; diff -r lm same"
    )
    draw = random.Random(1).choices
    ids = [draw(range(4, len(words)), k=length) for length in (5, 0, 1, 12, 2, 4, 0, 0)]
    check_both_forms(tools, ids, score(buna, "m", [" ".join(words[i] for i in s) for s in ids]))
    used = tools("operators", "lm/with-state.onnx")
    assert [operator for operator in used if operator in ("LSTM", "Scan")] == recurrences


@pytest.mark.parametrize("like_icefall", [True, False])
def test_a_subword_model_keeps_the_ids_of_its_pieces(buna, tools, toy, like_icefall):
    tools("train_pieces", "train.txt", 50, like_icefall)
    buna(f"{toy} --epochs=1 --subwords=bpe.model train.txt m; rnnlm-export --format=onnx m lm")
    sentences = [RIGHT, "", "the shy kitten", "the king", "", ""]
    check_both_forms(tools, tools("encode", sentences), score(buna, "m", sentences))
    assert "subwords" in buna.refuses("rnnlm-export --format=vosk m out")


def test_a_reversed_model_has_only_the_offline_form(buna, tools, toy):
    buna(f"{toy} --epochs=1 --reverse train.txt m; mkdir lm; touch lm/with-state.onnx")
    assert "no streaming form" in buna("rnnlm-export --format=onnx m lm").stderr
    assert not (buna.folder / "lm/with-state.onnx").exists()
    words = (buna.folder / "m/config/words.txt").read_text(encoding="utf-8").split()[::2]
    sentences = [RIGHT, "", "the king", ""]
    ids = [[words.index(word) for word in sentence.split()] for sentence in sentences]
    scores = tools("score_offline", "lm", [ids[:-1], ids[-1:]])
    assert scores == pytest.approx(score(buna, "m", sentences), abs=1e-4)
    assert "backwards" in buna.refuses("rnnlm-export --format=vosk m out")


def test_sherpa_onnx_hears_better_with_the_model(buna, tools, toy, run_python):
    tools("train_pieces", "train.txt", 200, True)
    buna(example("guides/sherpa-onnx.md", "Train and export").replace("rnnlm-fit", toy))
    offline = example("guides/sherpa-onnx.md", "Offline", "python")
    streaming = example("guides/sherpa-onnx.md", "Streaming", "python")
    rescoring = streaming.replace("lm_shallow_fusion=True", "lm_shallow_fusion=False")
    assert rescoring != streaming
    for code in offline, streaming, rescoring:
        tools("write_transducer", code != offline, WRONG, RIGHT)
        assert run_python(code) == RIGHT
        assert run_python(code.replace("lm_scale=0.3", "lm_scale=0.0")) == WRONG


def make_vosk_model(buna, kaldi):
    """Its acoustic model is flat, and its graph and n-gram favour WRONG. Words have one phone."""
    words = ["<eps>", "[unk]", *sorted({*RIGHT.split(), "sleeps", "zebra"}), "#0", "<s>", "</s>"]
    ids = {word: number for number, word in enumerate(words)}
    arcs = [
        f"{state} {state + 1} {ids[word]} {ids[word]} {float(word == 'sleep')}"
        for state, choices in enumerate(zip(RIGHT.split(), WRONG.split(), strict=True))
        for word in sorted(set(choices))
    ]
    spoken = [i for word, i in ids.items() if word.isalpha()]
    unigrams = [f"{-1.2 if word == 'sleep' else -1} {i}" for word, i in ids.items() if i > 0]
    files = {
        "topo": [
            f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, spoken))} </ForPhones>",
            "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State>",
            "<State> 1 </State> </TopologyEntry> </Topology>",
        ],
        "nnet.config": [
            "input-node name=input dim=13",
            f"component name=a type=AffineComponent input-dim=13 output-dim={len(spoken)}"
            " param-stddev=0 bias-stddev=0",
            "component-node name=a component=a input=input",
            "output-node name=output input=a",
        ],
        "L.txt": [*(f"0 0 {i} {i}" for i in spoken), "0"],
        "G.txt": [*arcs, str(len(RIGHT.split()))],
        "lm.arpa": ["\\data\\", f"ngram 1={len(unigrams)}", "\\1-grams:", *unigrams, "\\end\\"],
        "vosk/graph/words.txt": [f"{word} {number}" for word, number in ids.items()],
        "vosk/conf/mfcc.conf": ["--dither=0"],
        "vosk/conf/model.conf": ["--acoustic-scale=1.0", "--endpoint.silence-phones=1"],
    }
    for name, lines in files.items():
        (buna.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (buna.folder / name).write_text("\n".join(lines) + "\n")
    kaldi(f"""mkdir vosk/am vosk/rescore
        gmm-init-mono topo 13 mono.mdl tree
        nnet3-init nnet.config - | nnet3-am-init mono.mdl - vosk/am/final.mdl
        fstcompile L.txt | fstarcsort --sort_type=olabel >L.fst
        fstcompile G.txt | fstarcsort >vosk/rescore/G.fst
        compile-graph tree mono.mdl L.fst vosk/rescore/G.fst vosk/graph/HCLG.fst
        arpa-to-const-arpa --bos-symbol={ids["<s>"]} --eos-symbol={ids["</s>"]} lm.arpa \
          vosk/rescore/G.carpa""")


def test_vosk_hears_better_with_the_model(buna, kaldi, toy, run_python):
    make_vosk_model(buna, kaldi)
    code = example("guides/kaldi.md", "Vosk", "python")
    assert run_python(code) == WRONG
    buna(example("guides/kaldi.md", "Vosk").replace("rnnlm-fit", toy))
    assert run_python(code) == RIGHT

    # Vosk weighs the two models equally, and both by 0.9.
    code = code.replace("recognizer.Accept", "recognizer.SetMaxAlternatives(2); recognizer.Accept")
    first, second = ast.literal_eval(run_python(code.replace('"text"', '"alternatives"')))
    # It joins paths whose last three words agree, so the two ends cost the same.
    lines = buna(f"printf '%s\\n' '{RIGHT}' '{WRONG}' | {PER_WORD} exp/vosk").stdout.splitlines()
    right, wrong = (sum(map(float, line.split()[1:-2:2])) for line in lines)
    margin = 0.9 * (right - wrong - 0.2 * math.log(10)) / 2
    assert first["confidence"] - second["confidence"] == pytest.approx(margin, abs=0.01)


def test_kaldi_rescores_with_the_vosk_export(buna, kaldi, shared):
    (buna.folder / "asr").symlink_to(shared / "data/kjv-asr")

    buna("""tar xf asr/rnnlm.tar.xz; cp asr/words.txt .
        rnnlm-export --format=vosk --words=words.txt rnnlm export; mkdir vosk; mv export vosk/rnnlm
        mkdir vosk/rescore""")
    kaldi(r"""xzcat asr/lm.arpa.xz |
        awk 'NR==FNR{w[$1]=$2;next}/^-?[0-9]/{for(i=2;i<=NF;i++)if($i in w)$i=w[$i]}1' words.txt - |
        arpa-to-const-arpa --bos-symbol=12408 --eos-symbol=12409 - vosk/rescore/G.carpa
        awk 'NR % 3 == 0' asr/text.dev >text
        lattice-copy --include=text 'ark:zcat asr/lat.dev.gz |' ark:- |
          lattice-scale --acoustic-scale=0.125 ark:- ark:lattices""")
    kaldi(example("exports.md", "Try it on lattices"))

    def errors(lattices):
        report = kaldi(f"""lattice-best-path --lm-scale=0.9 ark:{lattices} ark,t:- |
            awk 'NR==FNR{{w[$2]=$1;next}}{{for(i=2;i<=NF;i++)$i=w[$i];print}}' words.txt - |
            compute-wer --text --mode=strict ark:text ark:-""")
        return int(report.stdout.split()[3])

    assert errors("rescored") < 0.95 * errors("lattices")
