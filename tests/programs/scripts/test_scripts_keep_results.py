"""No script deletes or replaces a result before its successor is whole."""

import pytest
import toy_text
from conftest import ROOT
from recipe_folder import PREPARE, TRAIN, failure, link_scripts, prepare

SHORTLY = f"{TRAIN} --num-epochs 0.7"


@pytest.fixture
def recipe(buna):
    shell = link_scripts(buna)
    prepare(shell)
    shell(f"{SHORTLY} exp")
    return shell


def perplexity(recipe, model):
    return recipe(f"rnnlm/compute_perplexity.sh {model} text/dev.txt").stdout


def test_training_again_keeps_the_final_model_until_it_ends(recipe):
    before = perplexity(recipe, "exp")
    recipe("cp exp/text/2.txt saved; echo 1.0 999 >>exp/text/2.txt")
    again = f"{SHORTLY} --initial-effective-lrate 0.001 exp"
    assert "a job failed" in failure(recipe, again)
    assert perplexity(recipe, "exp") == before
    recipe(f"cp saved exp/text/2.txt; {again}; test -L exp/final.raw")
    assert perplexity(recipe, "exp") != before


def test_a_preparation_that_fails_changes_nothing(recipe):
    recipe("cp -a exp before; sed -i 's/^cat /dog /' config/words.txt")
    assert "not in the vocabulary" in failure(recipe, f"{PREPARE} text config exp")
    recipe("diff -r -x .buna-prepare before exp")
    # The stages before the one that failed are done again.
    recipe(f"sed -i 's/\\<cat\\>/dog/g' text/*.txt; {PREPARE} --stage 3 text config exp")
    recipe("cmp config/words.txt exp/config/words.txt")


def test_a_model_that_is_set_aside_stays_whole(recipe):
    before = perplexity(recipe, "exp")
    recipe("sed -i 's/^cat /rules /; t; s/^rules /cat /' config/words.txt")
    recipe(f"{PREPARE} --sampling false text config exp; {SHORTLY} exp")
    recipe(
        """mkdir -p old/config; cd exp; cp old.raw ../old/final.raw
        cp feat_embedding.old.mat ../old/feat_embedding.final.mat
        cp word_feats.old.txt ../old/word_feats.txt
        cp config/words.old.txt ../old/config/words.txt"""
    )
    assert perplexity(recipe, "old") == before


def test_the_sampling_lm_and_the_splits_outlast_a_failure(recipe):
    recipe(f"{PREPARE} text config exp; cp -a exp before")
    failure(recipe, f"{PREPARE} --stage 7 --cmd false text config exp")
    recipe("echo zebra >>text/dev.txt")
    failure(recipe, f"{PREPARE} --stage 4 --words-per-split 1500 text config exp")
    recipe("diff -r before exp")


@pytest.mark.parametrize(
    "command", ["change_vocab.sh config/words.txt exp exp_averaged", "average_rnnlm.sh exp 1 1 1"]
)
def test_a_derived_model_outlasts_a_full_disk(recipe, command):
    recipe(f"rnnlm/{command}; echo mine >exp_averaged/notes; cp -a exp_averaged before")
    assert "File too large" in failure(recipe, f"ulimit -f 8; rnnlm/{command}")
    recipe(f"diff -r before exp_averaged; rnnlm/{command}; diff -r before exp_averaged")


def test_an_output_that_is_an_input_is_refused(recipe):
    recipe("rnnlm/change_vocab.sh config/words.txt exp new; cp -rs $PWD/new links")
    recipe("mkdir temp; echo key the cat | tee temp/text.int >list; cp -a new before")
    for command in [
        "change_vocab.sh new/config/words.txt exp new",
        "change_vocab.sh config/words.txt links new",
        "compute_sentence_scores.sh exp temp list ./list",
        "compute_sentence_scores.sh exp temp temp/text.int costs",
    ]:
        assert "overwrite" in failure(recipe, f"rnnlm/{command}")
    recipe("diff -r before new; cmp list temp/text.int; grep cat list")


def stand_in(shell, name, script):
    path = shell.folder / "mock/bin" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)
    shell.env["BUNA_BUILD"] = str(shell.folder / "mock")


@pytest.mark.parametrize(
    "script", ["kjv/run.sh --text text", "ptb/run.sh --data .", "fann/run.sh --data ."]
)
def test_a_recipe_deletes_nothing_until_the_new_model_is_in_place(buna, tmp_path, script):
    (tmp_path / "text").write_text(toy_text.text(60, 4), encoding="utf-8")
    buna("touch ptb.{train,valid,test}.txt mushroom.{train,test}; mkdir -p exp/model exp/model.new")
    buna("echo old >exp/model/weights; echo stopped >exp/model.new/weights")
    for name in "rnnlm-fit", "nnet-train":
        stand_in(buna, name, 'mkdir "${@: -1}" && echo new >"${@: -1}/weights"')
    for name in "rnnlm-score", "nnet-predict":
        stand_in(buna, name, "")
    stand_in(buna, "mv", '[[ ${*: -2} != "exp/model.new exp/model" ]] && exec /bin/mv "$@"')
    command = f"'{ROOT}'/egs/{script} --dir exp"
    failure(buna, command)
    assert (tmp_path / "exp/model/weights").read_text() == "old\n"
    buna("grep -rx stopped exp; rm mock/bin/mv")
    buna(command)
    assert [path.read_text() for path in tmp_path.glob("exp/**/weights")] == ["new\n"]


def test_the_demo_keeps_its_text(buna, tmp_path):
    buna(
        "mkdir -p exp/model exp/data; echo one line | tee exp/model/text exp/data/train.txt >short"
    )
    run = f"'{ROOT}/egs/kjv/run.sh' --dir exp --text"
    assert "would be overwritten" in failure(buna, f"{run} exp/model/text")
    (tmp_path / "short").write_text("another\n")
    assert "at least ten lines" in failure(buna, f"{run} short")
    buna("cmp exp/model/text exp/data/train.txt")
