"""What a Kaldi recipe passes to the programs and scripts, and reads back, without being edited."""

import math
import re

import pytest
from conftest import BUILD
from recipe_folder import LAUNCHER, PREPARE, TRAIN, link_scripts, prepare, write_inputs


@pytest.fixture
def recipe(buna):
    shell = link_scripts(buna)
    (buna.folder / "own/queue.pl").write_text(LAUNCHER)
    (buna.folder / "own/queue.pl").chmod(0o755)
    return shell


def pretend_cuda(recipe, answer):
    """Gives the scripts a build that says so of itself, and whose jobs fail at once."""
    program = recipe.folder / "pretend/bin/rnnlm-recipe"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(
        f"#!/bin/bash\n[[ $1 != has-cuda ]] || exec echo {answer}\n"
        f'exec "{BUILD}/bin/rnnlm-recipe" "$@"\n'
    )
    program.chmod(0o755)
    recipe.env["BUNA_BUILD"] = str(program.parents[1])


def test_when_a_gpu_is_asked_for(recipe):
    prepare(recipe)
    for cuda, options, asks, use_gpu in [
        ("true", "--cmd 'queue.pl --mem 4G'", True, "wait"),
        ("false", "--cmd queue.pl", False, "optional"),
        ("true", "--cmd queue.pl --num-threads 4", False, "optional"),
        ("true", "--cmd queue.pl --use-gpu no", False, "no"),
        ("true", "--cmd 'own/run.pl --mem 4G'", False, "optional"),
        ("true", "--use-gpu yes", True, "wait"),
    ]:
        pretend_cuda(recipe, cuda)
        recipe.run(f"rm -f launched; {TRAIN} {options} exp")
        lines = (recipe.folder / "launched").read_text().splitlines()
        (training,) = (line for line in lines if "train.0" in line)
        assert ("--gpu 1" in training, f"--use-gpu={use_gpu} " in training) == (asks, True), options
        assert sum("--gpu 1" in line for line in lines) == asks


def test_kaldis_names_ignore_use_gpu_in_a_build_without_cuda(recipe, buna):
    buna.env["CUDA_VISIBLE_DEVICES"] = recipe.env["CUDA_VISIBLE_DEVICES"] = ""
    prepare(recipe, features=False)
    recipe(f"{TRAIN} --num-epochs 0.4 exp; echo k 5 6 >ids; printf 'k \\n0 1 5\\n1\\n\\n' >lat")
    has_cuda = "built without CUDA" not in buna.refuses("rnnlm-score --use-gpu=yes exp ids")
    assert buna("rnnlm-recipe has-cuda").stdout == f"{str(has_cuda).lower()}\n"
    network, table = "exp/final.raw", "exp/word_embedding.final.mat"
    size = len((recipe.folder / "config/words.txt").read_text().splitlines())
    examples = f"'ark:rnnlm-get-egs --vocab-size={size} exp/text/dev.txt ark:- |'"
    flags = "--use-gpu=yes --bos-symbol=1 --eos-symbol=2"
    for command in [
        f"rnnlm-train --use-gpu=yes --read-rnnlm={network} --write-rnnlm=out "
        f"--read-embedding={table} {examples}",
        f"rnnlm-compute-prob --use-gpu=true {network} {table} {examples}",
        f"rnnlm-sentence-probs {flags} {network} {table} ids",
        f"lattice-lmrescore-kaldi-rnnlm {flags} {table} {network} ark:lat ark:out",
        "rnnlm/compute_perplexity.sh --use-gpu yes exp text/dev.txt",
        f"{TRAIN} --num-epochs 0.4 --use-gpu yes --use-gpu-for-diagnostics true exp",
    ]:
        result = buna.run(command)
        assert (result.returncode != 0) == has_cuda, result.stderr
        assert not has_cuda or "no GPU is usable" in result.stderr


def test_the_plotting_script_finds_the_objective(recipe):
    exp = prepare(recipe)
    recipe(f"{TRAIN} --num-epochs 0.4 exp")
    for program, log in ("train", "train.0.1"), ("compute-prob", "compute_prob.1"):
        place = rf"LOG \(rnnlm-{program}\S*:PrintStatsOverall\(\):rnnlm\S*training\.cc:\d+\)"
        text = (exp / f"log/{log}.log").read_text()
        (value,) = re.findall(rf"^{place} Overall objf is .* exact = \(.+\) = (\S+)$", text, re.M)
        assert -2 * math.log(100) < float(value) < 0


def test_change_vocab_runs_through_cmd(recipe):
    prepare(recipe)
    recipe(f"{TRAIN} --num-epochs 0.4 exp; rm launched")
    recipe("cp config/words.txt words; echo queens $(wc -l <words) >>words")
    recipe("rnnlm/change_vocab.sh --cmd 'queue.pl --mem 1G' words exp queued")
    assert (recipe.folder / "launched").read_text().startswith("--mem 1G queued/log/change_vocab")
    recipe("rnnlm/change_vocab.sh --cmd run.pl words exp here; diff -r -x log here queued")


def test_eps_among_the_special_words(recipe):
    write_inputs(recipe)
    recipe(
        "rnnlm/choose_features.py --unigram-probs=config/unigram_probs.txt config/words.txt "
        "--use-constant-feature=true --special-words='<s>,</s>,<brk>,<eps>' >config/features.txt"
    )
    assert "4\tspecial\t<eps>\t1" in (recipe.folder / "config/features.txt").read_text()
    recipe(f"{PREPARE} text config exp; {TRAIN} --num-epochs 0.4 --num-samples 0 exp")
    recipe("rnnlm/validate_word_features.py --features-file config/features.txt exp/word_feats.txt")
    assert (recipe.folder / "exp/word_feats.txt").read_text().split("\n")[0].split() == ["0"]
    recipe("rnnlm/change_vocab.sh config/words.txt exp new")
    recipe("rnnlm/compute_perplexity.sh new text/dev.txt")
