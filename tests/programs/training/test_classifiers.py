"""nnet-train and nnet-predict, on small made-up data."""

import json
import random
import signal
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from integration.manual import example, examples
from processes import Background

FIXTURE = Path(__file__).parents[1] / "data/classifier_version_1.model"
TRAIN = "nnet-train --num-threads=1 --use-gpu=no"
PREDICT = "nnet-predict --num-threads=1"
BAG = "embedding-layer name=words dim=4 pool=sum"
LIBCUDANN = "--learner=sgd --mean-gradient --unit-gain=false --shuffle=false --measure-train"


def write_xconfig(folder, *layers, name="xconfig"):
    lines = ["input name=input", *layers, "output-layer name=output dim=2"]
    (folder / name).write_text("\n".join(lines) + "\n")


def reviews(count, seed):
    """One word of each gives its label away."""
    rng = random.Random(seed)
    lines = []
    for _ in range(count):
        label = rng.randrange(2)
        words = rng.choices(["the", "film", "was", "a", "plot", "."], k=rng.randrange(1, 12))
        words.insert(rng.randrange(len(words)), ["bad", "good"][label])
        lines.append(f"{' '.join(words)}|{label}\n")
    return "".join(lines)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "train").write_text(reviews(200, 1))
    (tmp_path / "test").write_text(reviews(50, 2))
    write_xconfig(tmp_path, BAG)
    return f"{TRAIN} --xconfig=xconfig --format=text --minibatch-size=10 --learning-rate=0.03"


@pytest.fixture
def perceptron(tmp_path):
    (tmp_path / "net").write_text("3\n1 1 1\n0 1 2\n4\n.5 -.5 1 .25\n")
    (tmp_path / "data").write_text("2 1 1\n1\n1\n-1\n0\n")
    return f"{TRAIN} {LIBCUDANN} --init=net --learning-rate=0.7"


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def tensors(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name.removeprefix("parameters."): np.frombuffer(
            data[start:][slice(*entry["data_offsets"])], np.float32
        ).reshape(entry["shape"])
        for name, entry in json.loads(data[8:start]).items()
        if name.startswith("parameters.")
    }


def measured(buna, arguments):
    return json.loads(buna(f"{PREDICT} --output=json {arguments}").stdout)


@pytest.mark.parametrize(
    ("size", "weights", "error"),
    [
        (1, [0.724998, -0.415063, 1.222398, 0.529154], 0.044494),
        (0, [0.583479, -0.459871, 1.093883, 0.384878], 0.051058),
    ],
)
def test_libcudanns_worked_example(buna, tmp_path, perceptron, size, weights, error):
    options = f"--momentum=0.5 --epochs=2 --minibatch-size={size}"
    buna(f"{perceptron} {options} --write-libcudann=out data m")
    numbers = [float(field) for field in (tmp_path / "out").read_text().split()]
    assert numbers[:8] == [3, 1, 1, 1, 0, 1, 2, 4]
    assert numbers[8:] == pytest.approx(weights, abs=6e-7)
    assert metrics(tmp_path / "m")[-1]["train"]["loss"] == pytest.approx(error, abs=6e-7)
    assert measured(buna, "out data") == measured(buna, "m/final.model data")


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("3\n1 1 1\n0 1 2\n4\n.5 -.5 1\n", "net:5: expected a weight, but the file ends"),
        ("3\n1 1 1\n0 1 2\n5\n1 1 1 1 1\n", "net:4: the number of weights is 5, but must be 4"),
        ("3\n1 1 1\n0 1 3\n4\n1 1 1 1\n", "net:3: an activation code is 3"),
        ("2\n1 1\n0 1\n2\n1 1 1\n", "follows the last weight"),
        ("2\n1000000 1000000\n0 1\n1000001000000\n1\n", "the file ends"),
        ("2\n2 1\n0 1\n3\n1 1 1\n", "takes dense rows of 2 numbers"),
    ],
)
def test_a_bad_libcudann_network_is_refused(buna, tmp_path, perceptron, network, message):
    (tmp_path / "net").write_text(network)
    assert message in buna.refuses(f"{perceptron} data m")


def test_it_measures_and_stops_only_at_reports(buna, tmp_path, perceptron):
    log = buna(f"{perceptron} --epochs=99 --report-interval=5 --desired-error=0.06 data m").stderr
    assert [line["epoch"] for line in metrics(tmp_path / "m")] == [5]
    assert "Desired error reached on the training data" in log


def test_print_levels(buna, perceptron):
    for level, shown in enumerate([(True, True), (True, False), (False, False)]):
        result = buna(f"{perceptron} --print-level={level} --test=data data m{level}")
        assert ("Network: " in result.stderr, "Epoch 1: " in result.stderr) == shown
        assert ("test loss: " in result.stdout) == shown[0]


@pytest.mark.parametrize(
    ("options", "layers"),
    [
        ("", [BAG]),
        ("--backstitch-scale=0.3", [BAG + " dropout-proportion=0.1"]),
        ("", ["sequence-convolution-layer name=c embedding-dim=4 dim=8 pool=max activation=tanh"]),
        (
            "--split-sentences",
            [BAG, "fast-lstm-layer name=l cell-dim=8", "sequence-pool-layer name=p pool=max"],
        ),
    ],
)
def test_text_is_learnt_and_the_model_needs_nothing_else(buna, tmp_path, text, options, layers):
    write_xconfig(tmp_path, *layers)
    assert buna(f"{text} {options} --test=test train m").stdout.endswith("test accuracy: 100.0%\n")
    (tmp_path / "new").write_text("The film was GOOD, unheard of.\n\na bad plot\n")
    buna("mv m/final.model . && rm -r m xconfig train")
    assert buna(f"{PREDICT} final.model new").stdout.split()[::2] == ["1", "0"]
    values = np.loadtxt(buna(f"{PREDICT} --output=values final.model - <new").stdout.splitlines())
    assert values.sum(1) == pytest.approx([1, 1, 1])
    assert buna(f"{PREDICT} --top-k=5 final.model new").stdout.startswith("1 0\n")


def test_the_best_models_are_those_of_the_best_reports(buna, tmp_path, text):
    noisy = [
        line[:-1] + "0" if i % 4 == 0 else line
        for i, line in enumerate(reviews(50, 2).splitlines())
    ]
    (tmp_path / "test").write_text("\n".join(noisy))
    buna(f"{text} --learning-rate=0.01 --dev=test --measure-train train m")
    lines = metrics(tmp_path / "m")
    errors = {
        "test": lambda line: line["dev"]["loss"],
        "total": lambda line: line["dev"]["loss"] + line["train"]["loss"],
        "accuracy": lambda line: -line["dev"]["accuracy"],
    }
    for name, error in errors.items():
        buna(f"cmp m/best-{name}.model m/epoch{min(lines, key=error)['epoch']}.model")
    assert min(lines, key=errors["test"])["epoch"] < 10


def test_reported_data_chooses_nothing(buna, tmp_path, text):
    buna(f"{text} --test=test --epochs=3 --desired-error=0 train only")
    assert not list((tmp_path / "only").glob("best*"))
    buna(f"""sed 's/|0/|x/; s/|1/|0/; s/|x/|1/' test >opposite
        for t in test opposite; do
            {text} --held-out=0.2 --desired-error=0.1 --test=$t train m$t; done
        for name in best-test best-total best-accuracy final; do
            cmp m{{test,opposite}}/$name.model; done""")
    log = buna(f"{text} --held-out=0.2 train halves; test -e halves/best-accuracy.model").stderr
    assert "160 training, 20 dev and 20 test samples" in log
    assert "needs --dev" in buna.refuses(f"{text} --test=test --keep-best train m")
    assert "the same file" in buna.refuses(f"{text} --test=test --dev=./test train m")


@pytest.mark.parametrize(
    "form",
    ["{0}\t{1}", "{1}\t{0}", '"{0}",{1}', "{1},{0}", "{0};c{1}", "{0}|c{1}", "__label__{1} {0}"],
)
def test_a_column_of_labels_is_not_taken_for_words(buna, tmp_path, text, form):
    rows = [line.split("|") for line in reviews(20, 3).splitlines()]
    (tmp_path / "table").write_text("".join(form.format(*row) + "\n" for row in rows))
    (tmp_path / "prose").write_text("Good, I say, 10\nbad,bad film\nthe\tplot\n")
    buna(f"{text} --epochs=1 train m")
    assert "table:1: the lines have columns" in buna.refuses(f"{PREDICT} m/final.model table")
    assert len(buna(f"{PREDICT} m/final.model prose").stdout.split()) == 3


def test_a_reloaded_model_trains_on(buna, tmp_path, text):
    sgd = "--learner=sgd --learning-rate=0.1 --minibatch-size=10"
    buna(f"{text} {sgd} --epochs=4 --keep-epochs=3 train whole")
    assert not (tmp_path / "whole/epoch1.model").exists()
    buna(f"{TRAIN} {sgd} --init=whole/epoch2.model --epochs=2 --num-threads=3 train rest")
    buna("cmp whole/final.model rest/epoch4.model")
    assert "choose another directory" in buna.refuses(f"{text} train whole")


def test_without_shuffling_an_lstm_sees_the_files_order(buna, tmp_path, text):
    lookup = "embedding-layer name=words dim=4"
    write_xconfig(
        tmp_path, lookup, "fast-lstm-layer name=l cell-dim=4", "sequence-pool-layer name=p"
    )
    buna(f"{text} --epochs=0 train start")
    more = f"{text} --init=start/final.model --epochs=1 --shuffle=false"
    buna(f"{more} train a && {more} --sort-window=0 train b && cmp a/final.model b/final.model")
    more += " --sort-window=5"
    buna(f"{more} train c && {more} --seed=1 train d && cmp c/final.model d/final.model")


def test_classes_are_ranked_even_where_their_probabilities_vanish(buna, tmp_path):
    (tmp_path / "net").write_text("2\n1 3\n0 0\n6\n500 0 -500 0 0 0\n")
    (tmp_path / "data").write_text("1 1 3\n1\n1 0 0\n")
    (tmp_path / "xconfig").write_text("input name=input\noutput-layer name=output dim=3\n")
    buna(f"{TRAIN} --init=net --xconfig=xconfig --epochs=0 data m")
    assert buna(f"{PREDICT} --top-k=3 m/final.model data").stdout == "0 2 1\n"


def test_cross_entropy_refuses_negative_targets(buna, tmp_path):
    (tmp_path / "data").write_text("2 1 2\n1\n1 0\n0\n-1 1\n")
    write_xconfig(tmp_path)
    message = buna.refuses(f"{TRAIN} --xconfig=xconfig --format=fann data m")
    assert "data: sample 2 has the target -1" in message


def test_libcudanns_format_is_refused_where_it_would_change_the_results(buna, tmp_path):
    (tmp_path / "data").write_text("1 4 2\n1 2 3 4\n1 0\n")
    write_xconfig(tmp_path)
    command = f"{TRAIN} --xconfig=xconfig --format=fann --write-libcudann=out data m"
    assert "several maps" in buna.refuses(command.replace("data m", "--image-shape=1x2x2 data m"))


def test_options_that_would_do_nothing_are_refused(buna, text):
    limited = f"{text} --min-count=2 --epochs=0"
    buna(f"{limited} train first && {limited} --init=first/final.model train again")
    for command, message in [
        (f"{text} --init=first/final.model --min-count=3 train m", "cannot change"),
        (f"{text} --init=first/final.model --mirror train m", "does not apply"),
        (f"{text} --missing-parameters=zero train m", "needs --init"),
        (f"{text} --init-lm=lm --max-words=9 train m", "brings its own words"),
        (f"{text} --report-interval=0 --desired-error=0.1 train m", "acts at reports"),
        (f"{PREDICT} --max-errors=1 first/final.model test", "does not apply"),
        (f"{PREDICT} --crop=0.5 first/final.model test", "only for training"),
        (f"{PREDICT} --output=values --top-k=2 first/final.model test", "--top-k needs"),
    ]:
        assert message in buna.refuses(command)


def test_missing_parameters_follow_the_option(buna, tmp_path, text):
    buna(f"{text} --epochs=1 train first")
    write_xconfig(tmp_path, BAG + " learning-rate-factor=0", "dense-layer name=new dim=4")
    more = f"{text} --init=first/final.model"
    assert "has no new.weights" in buna.refuses(f"{more} train m")
    buna(f"{more} --missing-parameters=zero --epochs=0 train zero")
    assert not tensors(tmp_path / "zero/final.model")["new.weights"].any()
    buna(
        f"{more} --missing-parameters=rand --epochs=1 --groups='new.weights prune=0.75' train rand"
    )
    first, trained = (tensors(tmp_path / name / "final.model") for name in ("first", "rand"))
    assert np.count_nonzero(trained["new.weights"]) == 4
    assert (trained["words.embedding"] == first["words.embedding"]).all()


def test_paddles_parameter_files_are_written_and_read(buna, tmp_path, text):
    buna(f"{text} --epochs=1 --write-parameters=pass-0 train first")
    buna(f"{text} --epochs=0 --seed=5 --init=pass-0 train second")
    assert (tmp_path / "pass-0/output.bias").stat().st_size == 16 + 2 * 4
    assert measured(buna, "first/final.model test") == measured(buna, "second/final.model test")


def test_sparse_input_changes_only_the_speed(buna, tmp_path):
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.integers(9, size=(30, 20)) * (rng.random((30, 20)) < 0.2), np.eye(30, 2)])
    np.savetxt(tmp_path / "data", rows, "%d", header="30 20 2", comments="")
    for sparse in ("true", "false"):
        (tmp_path / "xconfig").write_text(
            f"input name=input scale=0.1 sparse={sparse}\n"
            "output-layer name=output dim=2 objective=squared-error\n"
        )
        buna(f"{TRAIN} --xconfig=xconfig --format=fann --held-out=0.2 data {sparse}")
    sparse, dense = (metrics(tmp_path / name)[-1]["test"] for name in ("true", "false"))
    assert sparse["samples"] == 3
    assert sparse == pytest.approx(dense, rel=1e-5)


def test_it_starts_from_a_language_model(buna, tmp_path, text):
    model = Path(__file__).parents[1] / "data/fit_version_1/model"
    source = (model / "config/xconfig").read_text().splitlines()
    dim = next(field for field in source[0].split() if field.startswith("dim="))
    write_xconfig(
        tmp_path, f"embedding-layer name=words {dim}", *source[1:-1], "sequence-pool-layer name=p"
    )
    buna(f"{text} --init-lm={model} --epochs=0 train m")
    buna(
        f"rnnlm-get-word-embedding --binary=false {model}/word_feats.txt "
        f"{model}/feat_embedding.final.mat embedding"
    )
    start = tensors(tmp_path / "m/final.model")
    embedding = np.loadtxt((tmp_path / "embedding").read_text().strip(" []\n").splitlines())
    assert start["words.embedding"] == pytest.approx(embedding, abs=1e-5)
    (gates,) = (values for name, values in start.items() if name.endswith(".W_all"))
    assert gates[0, :-1].tobytes() in (model / "final.raw").read_bytes()
    buna(f"{TRAIN} --init=m/final.model --epochs=1 train on")


def test_the_manuals_commands(buna, tmp_path):
    for name in "reviews.txt", "verses.txt":
        (tmp_path / name).write_text(reviews(40, 1))
    printed = buna(example("classifiers.md", "Classifiers and regressors")).stdout
    assert "test accuracy" in printed and printed.splitlines()[-1] in ("0", "1")
    buna("cut -d'|' -f1 verses.txt | rnnlm-fit --preset=small --epochs=0.1 - exp/small")
    commands = example("classifiers.md", "Starting from other networks")
    log = buna(commands.replace("nnet-train", "nnet-train --epochs=1")).stderr
    assert "lstm1.W_all starts from the language model" in log


def test_the_manuals_samples_of_data(buna, tmp_path):
    forms = [
        ("text", [BAG], 2, 2),
        ("slots", [BAG], 2, 1),
        ("ctf", [], 3, 2),
        ("ctf --input-stream=word --target-stream=label", [BAG], 2, 2),
        ("fann", [], 1, 2),
    ]
    samples = examples((ROOT / "docs/classifier-data.md").read_text(), "text")
    for sample, (form, layers, outputs, count) in zip(samples, forms, strict=True):
        output = f"output-layer name=output dim={outputs} objective=squared-error"
        (tmp_path / "xconfig").write_text("\n".join(["input name=input", *layers, output]))
        (tmp_path / "data").write_text(sample)
        buna(f"rm -rf m; {TRAIN} --xconfig=xconfig --format={form} --epochs=1 data m")
        assert measured(buna, "m/final.model data")["samples"] == count


def test_a_signal_keeps_the_model(buna, text):
    with Background(buna, f"{text} --epochs=100000000 --save-interval=0 train m") as run:
        run.wait_until(lambda: "Epoch 2" in run.log())
        run.send(signal.SIGINT)
        assert run.status() == 255
    assert "go on with --init=m/final.model" in run.log()
    assert measured(buna, "m/final.model test")["accuracy"] > 0.8


def test_divergence_and_bad_labels_leave_no_model(buna, tmp_path, text):
    assert "no longer finite" in buna.refuses(f"{text} --learner=sgd --learning-rate=1e20 train m")
    (tmp_path / "more").write_text("good|1\nbad|2\n")
    (tmp_path / "list").write_text("train\r\nmore")
    assert "more:2 has the label 2" in buna.refuses(f"{text} --filelist=list m")
    assert not list(tmp_path.glob("m/*.model"))


def test_a_model_of_version_1_still_opens_and_a_newer_or_cut_one_does_not(buna, tmp_path):
    values = buna(f"echo 'a good film. the plot' | {PREDICT} --output=values {FIXTURE} -").stdout
    assert [float(value) for value in values.split()] == pytest.approx(
        [0.3165769, 0.6834231], rel=1e-4
    )
    data = FIXTURE.read_bytes()
    (tmp_path / "newer").write_bytes(data.replace(b'"version":"1"', b'"version":"2"'))
    assert "format version 2" in buna.refuses(f"{PREDICT} newer -")
    (tmp_path / "cut").write_bytes(data[:-1])
    assert "cut" in buna.refuses(f"{PREDICT} cut -")


def test_three_processes_train_what_one_does(buna, mpirun, tmp_path, text):
    # The last minibatch has two samples, so one process has none.
    options = "--learner=momentum --minibatch-size=18 --epochs=2 --test=test"
    alone = buna(f"{text} {options} train one").stdout
    shared = buna(f"{mpirun(3)} {text} {options} train three")
    assert shared.stdout.splitlines()[::2] == alone.splitlines()[::2]
    one, three = (tensors(tmp_path / name / "final.model") for name in ("one", "three"))
    for name, values in one.items():
        assert three[name] == pytest.approx(values, abs=1e-5)


def test_a_recipe_keeps_the_model_of_a_stopped_run(buna, tmp_path):
    buna("mkdir -p exp/model.new && touch exp/model.new/final.model mushroom.train mushroom.test")
    buna(f"! {ROOT}/egs/fann/run.sh --data . --dir exp")
    assert (tmp_path / "exp/model.replaced/model.new/final.model").exists()


@pytest.mark.parametrize("net", ["bow", "cnn", "lstm", "sentences"])
def test_the_imdb_recipe_runs(buna, tmp_path, net):
    (tmp_path / "imdb.train.txt").write_text(reviews(60, 1))
    (tmp_path / "imdb.test.txt").write_text(reviews(10, 2))
    (tmp_path / "imdb.vocab").write_text("the\nfilm\nwas\ngood\nbad")
    result = buna(f"{ROOT}/egs/imdb/run.sh --data . --net {net} --epochs 1 --dir exp --use-gpu no")
    assert result.stdout.splitlines()[-1].startswith("test accuracy: ")
