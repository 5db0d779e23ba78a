"""rnnlm-fit, from raw text to a model that rnnlm-score and Kaldi use."""

import json
import math
import shutil
import signal

import pytest
import toy_text
from conftest import ROOT, unsanitized
from processes import Background, on_terminal, stop_midway
from results import kaldis_scores, metrics, records, scores, summary

FIT = (
    "rnnlm-fit --use-gpu=no --num-threads=2 --xconfig=xconfig --minibatch-size=128 --num-samples=4"
)
# By default training rounds its products, and its dev perplexity may be off in the fourth digit.
EXACT_FIT = f"{FIT} --precision=fp32"
MODEL_FILES = ["final.raw", "feat_embedding.final.mat", "word_feats.txt", "config/words.txt"]


@pytest.fixture(autouse=True)
def texts(tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(1500, 1), encoding="utf-8")
    (tmp_path / "dev").write_text(toy_text.text(100, 2), encoding="utf-8")


def model_bytes(folder):
    return [(folder / name).read_bytes() for name in MODEL_FILES]


# Knowing all but the agreement costs log 5 a sentence; a unigram model loses about 20.
@pytest.mark.parametrize(
    "learner, loss", [("muon", 0.6), ("adam", 1.3), ("adamw", 1.3), ("sgd", 3)]
)
def test_every_learner_finds_the_grammar(buna, learner, loss):
    buna(f"{FIT} --learner={learner} --epochs=6 --dropout=0 --dev=dev train model")
    result = summary(buna, "model")
    assert result["log_prob"] / result["sentences"] == pytest.approx(-math.log(100), abs=loss)
    assert abs(result["log_z_mean"]) < 0.01


def test_the_default_network_and_the_record_of_the_best_model(buna, tmp_path):
    buna("head -300 train | rnnlm-fit --epochs=2 --dev=dev - model")
    best = min(metrics(tmp_path / "model"), key=lambda row: row["dev_perplexity"])
    description = json.loads((tmp_path / "model/model.json").read_text())
    assert description["training"]["step"] == best["step"] > 0
    assert summary(buna, "model")["perplexity"] == pytest.approx(best["dev_perplexity"], rel=1e-3)
    assert len(list((tmp_path / "model").glob("best.*"))) == 1


def test_an_earlier_model_wins_when_training_overfits(buna, tmp_path):
    buna(f"head -12 train >few; {EXACT_FIT} --epochs=300 --dropout=0 --dev=dev few model")
    rows = metrics(tmp_path / "model")
    least = min(row["dev_perplexity"] for row in rows)
    assert summary(buna, "model")["perplexity"] == pytest.approx(least, rel=1e-4)
    assert least < 0.9 * rows[-1]["dev_perplexity"]


def test_seed_and_text_decide_the_model_however_the_text_was_saved(buna, tmp_path):
    lines = [f"<s>\t{line.replace(' ', '  ')} </s> " for line in toy_text.sentences(1500, 1)]
    (tmp_path / "messy").write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    buna(f"""
        {FIT} --epochs=1 train clean
        gzip messy; LC_ALL=C.UTF-8 {FIT} --epochs=1 messy.gz "it's a | $(echo '$folder;')"
        head -700 train >a; tail -n +701 train | {FIT} --epochs=1 a - parts
        {FIT} --epochs=1 --seed=1 train other""")
    clean = model_bytes(tmp_path / "clean")
    assert model_bytes(tmp_path / "it's a | $folder;") == model_bytes(tmp_path / "parts") == clean
    assert model_bytes(tmp_path / "other") != clean


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_model(buna, tmp_path, stop):
    regularizers = " ".join(REGULARIZERS).replace("--average=0.5", "--average=0.9")
    command = f"{FIT} {regularizers} --epochs=12 --dev=dev --resume train"
    buna(f"{command} whole")
    log = stop_midway(buna, command, "parts", (tmp_path / "parts/final.raw").exists, stop)
    assert stop == signal.SIGKILL or "add --resume" in log
    assert summary(buna, "parts")["perplexity"] < 10

    assert "Resuming after" in buna(f"{command} parts").stderr
    assert model_bytes(tmp_path / "parts") == model_bytes(tmp_path / "whole")
    whole, parts = ([row["step"] for row in metrics(tmp_path / d)] for d in ("whole", "parts"))
    assert parts == whole


def test_a_run_that_was_killed_while_it_linked_its_best_model_resumes(buna, tmp_path):
    buna(f"{FIT} --epochs=1 train model")
    before = model_bytes(tmp_path / "model")
    buna(f"mv model/best model/.buna-best; {FIT} --epochs=1 --resume train model")
    assert model_bytes(tmp_path / "model") == before


def test_a_used_directory_needs_resume_and_the_same_inputs(buna, tmp_path):
    buna(f"{FIT} --epochs=1 train model; mkdir other; touch other/notes")
    before = model_bytes(tmp_path / "model")
    assert "add --resume" in buna.refuses(f"{FIT} --epochs=1 train model")
    assert "other text" in buna.refuses(f"{FIT} --resume dev model")
    assert "other dev text" in buna.refuses(f"{FIT} --resume --dev=dev train model")
    assert "--seed=0" in buna.refuses(f"{FIT} --resume --seed=1 train model")
    assert "not empty" in buna.refuses(f"{FIT} --resume train other")
    assert "is a file" in buna.refuses(f"{FIT} train dev")
    buna(f"{FIT} --epochs=1 --resume train model")
    assert model_bytes(tmp_path / "model") == before

    buna(f"cp -rL model copy; {FIT} --epochs=3 --resume train copy")
    assert summary(buna, "copy")["perplexity"] < summary(buna, "model")["perplexity"]
    buna("truncate -s -100 model/checkpoint.safetensors")
    assert "checkpoint.safetensors" in buna.refuses(f"{FIT} --resume train model")


def test_two_runs_cannot_share_a_directory(buna, tmp_path):
    with Background(buna, f"{FIT} --num-threads=1 --epochs=1e5 train model") as first:
        first.wait_until((tmp_path / "model/checkpoint.safetensors").exists)
        assert "another rnnlm-fit" in buna.refuses(f"{FIT} --resume train model")


def test_a_time_limit_ends_the_run_with_a_model(buna, tmp_path):
    buna(f"{FIT} --epochs=1e6 --time-limit=0.5 train model; {FIT} --time-limit=0.001 train brief")
    assert metrics(tmp_path / "model")[-1]["epochs"] < 1e5
    assert [row["step"] for row in metrics(tmp_path / "brief")] == [1]


@pytest.mark.parametrize("learner, rate", [("muon", 6), ("adam", 6), ("sgd", 8000)])
def test_a_rate_a_thousand_times_too_high_is_noticed_at_once(buna, tmp_path, learner, rate):
    fit = f"{FIT} --max-rollbacks=0"
    message = buna.refuses(f"{fit} --learner={learner} --learning-rate={rate} train model")
    assert "diverged at step 8," in message
    assert not list((tmp_path / "model").iterdir())
    assert "dev perplexity" in buna.refuses(f"{fit} --learning-rate=60 --epochs=0.015 train model")


@pytest.mark.parametrize("learner, rate", [("muon", 6), ("sgd", 8000)])
def test_divergence_rolls_back_and_lowers_the_rate(buna, tmp_path, learner, rate):
    command = f"{FIT} --learner={learner} --learning-rate={rate} --dev=dev --resume"
    log = buna(f"{command} --epochs=3 train model").stderr
    assert "going back to step 0, with 0.25 of the rate" in log
    assert summary(buna, "model")["perplexity"] < 6  # a unigram's is about 18
    buna(f"{command} --epochs=4 train model")
    assert max(row["learning_rate"] for row in records(tmp_path / "model/curves.jsonl")) < rate / 4


def test_curves_follow_the_run(buna, tmp_path):
    buna(f"{FIT} --epochs=3 --learning-rate=0.01 train model")
    rows = records(tmp_path / "model/curves.jsonl")
    assert 20 < len(rows) <= 200
    assert max(row["learning_rate"] for row in rows) == pytest.approx(0.01)
    assert rows[-1]["learning_rate"] < 0.001
    assert rows[-1]["train_perplexity"] < rows[0]["train_perplexity"] / 2
    assert 0 < max(row["clipped"] for row in rows) <= 1


REGULARIZERS = [
    "--sequence-dropout=0.2",
    "--word-dropout=0.3",
    "--dropout-epochs=0",
    "--weight-dropout=0.3",
    "--activation-penalty=4",
    "--temporal-penalty=3",
    "--weight-decay=0.5",
    "--embedding-decay=0.5",
    "--average=0.5",
]


def test_each_regularizer_changes_the_model_and_is_remembered(buna, tmp_path):
    buna("head -300 train >few")
    models = set()
    for number, flag in enumerate(["", *REGULARIZERS]):
        buna(f"{FIT} {flag} --epochs=3 --dev=dev few m{number}")
        models.add(tuple(model_bytes(tmp_path / f"m{number}")))
    assert len(models) == len(REGULARIZERS) + 1
    assert "--average=0.5" in buna.refuses(f"{FIT} --average=0.2 --dev=dev --resume few m{number}")
    buna(f"{FIT} --epochs=4 --dev=dev --resume few m{number}")


def test_presets_choose_the_network(buna, tmp_path):
    log = buna("head -20 train >few; rnnlm-fit --epochs=1 few auto").stderr
    assert "Choosing a network of 128 cells" in log
    buna("rnnlm-fit --preset=medium --epochs=0.1 few medium")
    assert (tmp_path / "medium/config/xconfig").read_text().count("cell-dim=640") == 2
    assert "Resuming" in buna("rnnlm-fit --epochs=0.1 --resume few medium").stderr
    assert "other xconfig" in buna.refuses("rnnlm-fit --preset=large --resume few medium")
    assert "small, medium or large" in buna.refuses("rnnlm-fit --preset=huge few other")


def test_weights_set_the_shares_of_the_texts(buna):
    buna(f"""
        yes 'a b' | head -500 >one || true; yes 'c d' | head -500 >two || true
        (head -3 one; head -1 two) >mix
        {FIT} --weights=1.5,0.5 --epochs=8 --dropout=0 --dev=mix one two model""")
    shares = [math.exp(score) for score in scores(buna, "model", "mix")]
    assert shares[-2:] == pytest.approx([0.75, 0.25], abs=0.06)
    assert "each of the 2 texts" in buna.refuses(f"{FIT} --weights=1 one two other")
    assert "'0' is not a number" in buna.refuses(f"{FIT} --weights=1,0 one two other")


def test_a_run_that_is_extended_still_keeps_its_best_model(buna, tmp_path):
    command = f"{EXACT_FIT} --dropout=0 --dev=dev --resume few model"
    buna(f"""
        head -12 train >few; {command.replace(" few", " --epochs=1 few")}; cd model
        rnnlm-get-word-embedding word_feats.txt feat_embedding.final.mat word_embedding.final.mat
        cd ..; {command.replace(" few", " --epochs=300 few")}""")
    rows = metrics(tmp_path / "model")
    least = min(row["dev_perplexity"] for row in rows)
    assert least < 0.9 * min(rows[0]["dev_perplexity"], rows[-1]["dev_perplexity"])
    assert not (tmp_path / "model/word_embedding.final.mat").exists()
    buna("mv model/word_embedding.old.mat model/word_embedding.final.mat")
    assert summary(buna, "model")["perplexity"] == pytest.approx(least, rel=1e-4)


def test_dropout_in_the_xconfig_is_scored_as_it_was_trained(buna, tmp_path):
    buna(f"""
        sed '$i dropout-layer name=drop' xconfig >dropping
        {FIT} --epochs=1 --xconfig=dropping train with; {FIT} --epochs=1 train without""")
    assert summary(buna, "with") == pytest.approx(summary(buna, "without"), rel=1e-4, abs=1e-5)


def test_an_empty_text_is_refused_and_one_word_is_enough(buna):
    assert "nothing to train on" in buna.refuses(f"printf '\\n \\n' >empty; {FIT} empty model")
    buna(f"echo hello >one; {FIT} one model")
    assert summary(buna, "model", "one")["unknown"] == 0


@unsanitized
def test_a_line_of_a_million_words_trains_in_little_memory(buna, tmp_path):
    (tmp_path / "line").write_text(" ".join(toy_text.sentences(130_000, 3)), encoding="utf-8")
    buna(f"ulimit -d 400000; {FIT} --num-threads=1 --epochs=0.05 --dev=dev line long")
    assert metrics(tmp_path / "long")[-1]["train_perplexity"] < 8


def test_bad_input_is_refused_with_its_place(buna, tmp_path):
    (tmp_path / "latin1").write_bytes(b"good line\nvoil\xe0\n")
    assert "latin1:2" in buna.refuses(f"{FIT} latin1 model")
    assert "inner:1" in buna.refuses(f"echo 'a <s> b' >inner; {FIT} --dev=inner train model")
    assert "bad:2" in buna.refuses(
        f"sed s/fast/slow/ xconfig >bad; {FIT} --xconfig=bad train model"
    )
    assert "must be equal" in buna.refuses(
        f"sed 1s/24/8/ xconfig >b; {FIT} --xconfig=b train model"
    )
    for option in ["--epochs=0", "--time-limit=-1", "--dropout=1", "--learning-rate=-1"]:
        assert option in buna.refuses(f"{FIT} {option} train model")
    assert "dev text gone" in buna.refuses(f"{FIT} --dev=gone latin1 model")
    assert "names dev and train" in buna.refuses(f"{FIT} --dev=dev --dev=train train model")
    assert "every word" in buna.refuses(f"{FIT} --min-count=100000 train model")
    assert "muon" in buna.refuses(f"{FIT} --learner=magic train model")
    buna(f"{FIT} --epochs=0.1 train model")


def test_dev_sentences_in_the_training_text_are_reported(buna):
    log = buna(f"(head -1 train; echo the sea) >half; {FIT} --epochs=0.1 --dev=half train m").stderr
    assert "Of the 2 dev sentences, 50.0% are also in the training text" in log


def test_the_vocabulary_can_be_given_or_limited(buna, tmp_path):
    (tmp_path / "words").write_text("<eps> 0\nzebra 1\nthe 2\ncat 3\n#0 4\n</s> 5\n<s> 6\n")
    buna(f"{FIT} --epochs=1 --words=words train given; {FIT} --epochs=1 --max-words=9 train few")
    given = (tmp_path / "given/config/words.txt").read_text()
    assert given.startswith((tmp_path / "words").read_text())
    assert (
        "--bos-symbol=6 --eos-symbol=5" in (tmp_path / "given/special_symbol_opts.txt").read_text()
    )
    assert summary(buna, "given", "- <<<'the zebra sleeps'")["unknown"] == 1
    assert len((tmp_path / "few/config/words.txt").read_text().splitlines()) == 9


def test_a_backward_model_scores_the_same_text(buna, tmp_path):
    buna(f"{FIT} --reverse --epochs=6 --dropout=0 --dev=dev train model")
    assert json.loads((tmp_path / "model/model.json").read_text())["training"]["reversed"]
    result = summary(buna, "model")
    assert result["log_prob"] / result["sentences"] == pytest.approx(-math.log(100), abs=0.4)


def test_a_terminal_gets_a_bar_and_a_file_gets_lines(buna):
    shown = on_terminal(buna, f"{FIT} --epochs=1 train a")
    assert "\r\x1b[KTraining [" in shown
    log = buna(f"{FIT} --epochs=1 train b").stderr
    assert "Wrote b" in log and "\x1b" not in log


@pytest.mark.parametrize("checkpoint", [1, 2])
def test_a_directory_of_each_format_version_opens_and_resumes(buna, tmp_path, checkpoint):
    data = ROOT / "tests/programs/data"
    shutil.copytree(data / "fit_version_1", tmp_path, symlinks=True, dirs_exist_ok=True)
    if checkpoint > 1:
        stored = data / f"checkpoint_version_{checkpoint}.safetensors"
        shutil.copy(stored, tmp_path / "model/checkpoint.safetensors")
    expected = [float(line) for line in (tmp_path / "scores").read_text().split()]
    assert scores(buna, "model", "text") == pytest.approx(expected, abs=2e-3)
    log = buna(
        "rnnlm-fit --xconfig=model/config/xconfig --dev=text --epochs=40 --resume text model"
    )
    assert "Resuming after 20.00 epochs" in log.stderr
    assert summary(buna, "model", "text")["log_prob"] > sum(expected)

    buna("""sed -i 's/"version": 1/"version": 9/' model/model.json""")
    assert "format version 9" in buna.refuses("rnnlm-score model text")
    buna("""sed -i 's/"version":"3"/"version":"9"/' model/checkpoint.safetensors""")
    assert "format version 9" in buna.refuses("rnnlm-fit --resume text model")


@pytest.mark.parametrize(
    "layers",
    [
        "fast-lstm-layer name=a cell-dim=24",
        "relu-renorm-layer name=a dim=20 input=Append(0, IfDefined(-1))\n"
        "lstmp-layer name=b cell-dim=16 recurrent-projection-dim=10\n"
        "no-op-component name=c input=Sum(a, b)",
    ],
)
def test_kaldi_scores_the_model_as_we_do(buna, kaldi, tmp_path, layers):
    first, _, last = toy_text.XCONFIG.splitlines()
    (tmp_path / "xconfig").write_text(f"{first}\n{layers}\n{last}\n")
    buna(f"{FIT} --epochs=3 train model")
    theirs = kaldis_scores(kaldi, "model", "dev")
    assert scores(buna, "model", "dev") == pytest.approx(theirs, abs=0.002)
    assert sum(theirs) / len(theirs) > -8


def test_the_demo_recipe_takes_a_text(buna, tmp_path):
    name = "my 'text'; $x"
    (tmp_path / name).write_text(toy_text.text(60, 4), encoding="utf-8")
    buna.env["TEXT"] = name
    for _ in range(2):
        output = buna(f"'{ROOT}/egs/kjv/run.sh' --text \"$TEXT\" --time-limit 1 --dir out").stdout
        assert '"perplexity_known":' in output
    (tmp_path / "conf").write_bytes(b"\xef\xbb\xbfdir=out\r\n\r\ntext=out/data/train.txt\r\n")
    assert "would be overwritten" in buna.run(f"'{ROOT}/egs/kjv/run.sh' --config conf").stderr


def test_held_out_text_has_no_copy_in_training_and_its_own_words_are_unknown(buna, tmp_path):
    (tmp_path / "once").write_text("".join(f"the cat w{i}x\n" for i in range(200)))
    log = buna(f"cat once once once >thrice; {EXACT_FIT} --epochs=1 thrice model").stderr
    assert "Of the 11 dev sentences, 0.0% are also" in log
    assert "Training on 567 sentences" in log
    assert summary(buna, "model", "once")["unknown"] == 0
    unseen = summary(buna, "model", "- <<<'the cat <unk>'")
    row = metrics(tmp_path / "model")[-1]
    assert row["dev_perplexity"] == pytest.approx(unseen["perplexity"], rel=1e-4)
    assert row["dev_perplexity_known"] == pytest.approx(unseen["perplexity_known"], rel=1e-4)


def test_a_dev_text_unlike_the_training_text_is_not_divergence(buna):
    buna("tr '\\n' ' ' <train >line; echo ganz andere Worte >other")
    assert "going back" not in buna(f"{FIT} --epochs=1 --dev=other line model").stderr


@pytest.mark.parametrize(
    "copy",
    [
        "cp -r model copy; find copy -type l -delete",
        "cp -rL model copy; rm -r copy/best*",
        'cp -r model copy; ln -sfn "$PWD/copy/$(readlink model/best)" copy/best',
        "cp -r model copy; for f in $(find copy -type l); do t=$(readlink $f); rm $f;"
        " printf %s $t >$f; done",
    ],
)
def test_a_copy_without_its_links_keeps_its_best_model(buna, tmp_path, copy):
    command = f"{FIT} --dropout=0 --dev=dev --resume"
    buna(f"head -12 train >few; {command} --epochs=300 few model; {copy}")
    buna(f"{command} --epochs=310 few copy")
    assert model_bytes(tmp_path / "copy") == model_bytes(tmp_path / "model")
