"""The scripts of utils/rnnlm, as a Kaldi recipe calls them."""

import gzip
import json
import math
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import lattice_files
import numpy as np
import pytest
import toy_text
from conftest import ROOT
from integration.manual import example
from recipe_folder import PREPARE, TRAIN, UTILS, failure, link_scripts, prepare, write_inputs

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def recipe(buna):
    return link_scripts(buna)


def dev_scores(exp):
    paths = sorted(exp.glob("metrics/dev.*.json"), key=lambda path: int(path.suffixes[0][1:]))
    return [json.loads(path.read_text())["log_probability"] for path in paths]


def perplexity(recipe, model, text="text/dev.txt"):
    printed = recipe(f"rnnlm/compute_perplexity.sh {model} {text}").stdout
    return float(printed.removeprefix("rnnlm/compute_perplexity.sh: perplexity is "))


def models(exp):
    return sorted(int(path.stem) for path in exp.glob("[0-9]*.raw"))


@pytest.mark.parametrize(
    ("features", "sampling", "options"),
    [
        (True, True, "--num-jobs-final 3 --num-epochs 2"),
        (False, False, "--num-epochs 1"),
    ],
)
def test_a_recipe_trains(recipe, features, sampling, options):
    exp = prepare(recipe, features, sampling)
    recipe(f"{TRAIN} --stage -10 --num-samples 256 {options} exp")
    scores = dev_scores(exp)
    assert scores[-1] == max(scores) > scores[0] + 0.01
    last = len(scores) - 1
    kind = "feat" if features else "word"
    assert models(exp) == list(range(last + 1))
    assert os.readlink(exp / "final.raw") == f"{last}.raw"
    assert os.readlink(exp / f"{kind}_embedding.final.mat") == f"{kind}_embedding.{last}.mat"
    assert (exp / "info.txt").read_text().startswith(f"num_iters={last}\n")
    report = (exp / "report.txt").read_text().splitlines()
    assert report[1].split()[2:] == [f"{score:.2f}" for score in scores[1:-1]]
    assert ("sampling.lm" in (exp / "log/train.0.1.log").read_text()) == sampling
    assert ("--num-threads 6" in (exp / "../launched").read_text()) == sampling
    assert "lstm" in (exp / "log/progress.1.log").read_text()
    # Minibatches carry a state from one sentence to the next, so the two differ a little.
    assert math.log(perplexity(recipe, "exp")) == pytest.approx(-scores[-1], abs=0.1)


@pytest.mark.parametrize("cmd", ["run.pl", UTILS / "run.pl"], ids=["theirs", "ours"])
def test_paths_and_words_stay_text(recipe, cmd):
    odd = "a 'b' \"c\" $(touch hacked);`touch hacked` JOB é|*"
    write_inputs(recipe, text=f"{odd}/text", config=f"{odd}/config")
    word = "$(touch${IFS}hacked);'\""
    config = recipe.folder / odd / "config"
    words = (config / "words.txt").read_text()
    (config / "words.txt").write_text(words.replace("voilà", word))
    (config / "oov.txt").write_text(word)
    path, cmd = shlex.quote(odd), f"--cmd {cmd}"
    recipe(f"{PREPARE} {cmd} {path}/text {path}/config {path}/exp")
    recipe(f"{TRAIN} {cmd} --num-epochs 1 --num-jobs-initial 2 --num-jobs-final 3 {path}/exp")
    recipe(f"rnnlm/average_rnnlm.sh {path}/exp 1 1 1")
    assert (recipe.folder / odd / "exp_averaged/final.raw").exists()
    assert (recipe.folder / odd / "exp/log/train.0.2.log").exists()
    assert not list(recipe.folder.rglob("hacked"))


def test_the_manuals_recipe(recipe):
    link = example("guides/kaldi.md", "Speed up a recipe")
    core = example("kaldi-recipes.md", "Kaldi's recipe scripts")
    recipe("ln -sfn own rnnlm\n" + link.replace("/path/to/buna", shlex.quote(str(ROOT))))
    write_inputs(recipe, features=False, config="exp/config")
    recipe('w=exp/config/words.txt; echo "<unk> $(wc -l <$w)" >>$w')
    smaller = core.replace("200000", "900").replace("--num-epochs 10", "--num-epochs 1")
    recipe(f"dir=exp text=text train_cmd=run.pl\n{smaller}")
    scores = dev_scores(recipe.folder / "exp")
    assert scores[-1] > scores[0] and (recipe.folder / "exp/feat_embedding.final.mat").exists()


def test_a_small_text_is_repeated(recipe):
    write_inputs(recipe, features=False)
    recipe("rnnlm/prepare_rnnlm_dir.sh --sampling false --words-per-split 8000 text config exp")
    exp = recipe.folder / "exp"
    assert (exp / "text/info/num_repeats").read_text() == "3\n"
    assert "--words-per-split" in failure(recipe, f"{TRAIN} --num-epochs 2 exp")
    assert "2 jobs need as many splits" in failure(recipe, f"{TRAIN} --num-jobs-final 2 exp")
    recipe(f"{TRAIN} --num-epochs 3 exp")
    lines = [line.split() for line in (exp / "text/1.txt").read_text().splitlines()]
    words = json.loads((exp / "metrics/train.0.1.json").read_text())["words"]
    assert words == pytest.approx(3 * sum(float(line[0]) * len(line) for line in lines))


def test_a_failed_job_stops_training_and_a_stage_resumes_it(recipe):
    exp = prepare(recipe)
    recipe(f"cp -r exp whole; {TRAIN} --num-epochs 1 whole")
    recipe("cp exp/text/3.txt saved; echo 1.0 999 >>exp/text/3.txt")
    message = failure(recipe, f"{TRAIN} --num-epochs 1 exp")
    assert "exp/log/train.2.1.log:ERROR" in message and "word id 999" in message
    assert models(exp) == [0, 1, 2] and not (exp / "final.raw").exists()
    assert "cannot start from model 3" in failure(recipe, f"{TRAIN} --num-epochs 1 --stage 3 exp")
    recipe(f"cp saved exp/text/3.txt; rm -r exp/metrics; {TRAIN} --num-epochs 1 --stage 2 exp")
    assert (exp / "final.raw").read_bytes() == (exp / "../whole/final.raw").read_bytes()
    assert dev_scores(exp) == dev_scores(exp / "../whole")[1:]


def test_a_stop_signal_reaches_the_launchers(recipe):
    prepare(recipe)
    slow = recipe.folder / "own/slow.pl"
    slow.write_text("#!/bin/sh\necho $$ >>started\nexec sleep 100\n")
    slow.chmod(0o755)
    started = recipe.folder / "started"
    started.touch()
    command = ["rnnlm/train_rnnlm.sh", "--cmd", "slow.pl", "exp"]
    with subprocess.Popen(command, cwd=recipe.folder, env=recipe.env) as script:
        while len(started.read_text().split()) < 2 and script.poll() is None:
            time.sleep(0.05)
        script.terminate()
        assert script.wait(50) == -signal.SIGTERM
    assert not any(Path("/proc", pid).exists() for pid in started.read_text().split())


def record_scores(exp, scores):
    """Models 0, 1, ... that are only names, with these dev scores."""
    (exp / "config").mkdir(parents=True)
    (exp / "metrics").mkdir()
    (exp / "config/words.txt").touch()
    (exp / "info.txt").write_text(f"num_iters={len(scores) - 1}\n")
    record = json.loads((DATA / "metrics-v1.json").read_text())
    for x, score in enumerate(scores):
        (exp / f"{x}.raw").touch()
        (exp / f"word_embedding.{x}.mat").touch()
        if score != "unscored":
            text = json.dumps({**record, "log_probability": score})
            (exp / f"metrics/dev.{x}.json").write_text(text)


@pytest.mark.parametrize(
    ("scores", "best"),
    [
        ([-1, -5, -4, -3], 3),
        ([-9, -4.00002, -4.00001, -4.00001], 2),
        ([-9, None, -5, "unscored"], 2),
    ],
)
def test_the_best_model(recipe, scores, best):
    record_scores(recipe.folder / "exp", scores)
    assert recipe("rnnlm/get_best_model.py exp").stdout == f"{best}\n"
    recipe('sed -i \'s/"version": 1/"version": 2/\' exp/metrics/dev.2.json')
    assert "version 2" in failure(recipe, "rnnlm/get_best_model.py exp")


@pytest.mark.parametrize(
    ("options", "kept"),
    [("--keep_latest", [0, 2, 5, 6, 7, 8]), ("--keep_best --iters_to_keep 2", [0, 2, 3, 7, 8])],
)
def test_cleanup(recipe, options, kept):
    exp = recipe.folder / "exp"
    record_scores(exp, [-9, -8, -1, -2, -3, -4, -5, -6, "unscored"])
    recipe(f"rnnlm/rnnlm_cleanup.py exp {options}")
    assert models(exp) == kept and len(list(exp.glob("*.mat"))) == len(kept)


def test_cleanup_on_the_way_and_averaging(recipe, buna):
    exp = prepare(recipe)
    recipe(f"{TRAIN} --num-epochs 1.4 --cleanup true --cleanup-keep-iters 2 exp")
    assert models(exp) == [0, 3, 4]
    recipe("rnnlm/average_rnnlm.sh exp/ 3 5 5")
    buna("rnnlm-average exp/3.raw exp/4.raw - | cmp - exp_averaged/final.raw")
    buna(
        "rnnlm-average exp/feat_embedding.[34].mat - | cmp - exp_averaged/feat_embedding.final.mat"
    )
    assert perplexity(recipe, "exp_averaged") == pytest.approx(perplexity(recipe, "exp"), rel=0.2)


def test_change_vocab_on_a_model_from_rnnlm_fit(recipe, buna):
    folder = recipe.folder
    (folder / "train.txt").write_text(toy_text.text(300, 1))
    (folder / "xconfig").write_text(toy_text.XCONFIG)
    buna("rnnlm-fit --xconfig=xconfig --epochs=1 train.txt fit")
    old = [line.split()[0] for line in (folder / "fit/config/words.txt").read_text().splitlines()]
    new = ["<eps>", "[unk]", "queens", *sorted(old[5:]), "#0", "<s>", "</s>"]
    lattice_files.write_words(folder / "words.txt", new)
    recipe("rnnlm/change_vocab.sh words.txt fit new; rnnlm/change_vocab.sh words.txt new again")
    words = (folder / "new/config/words.txt").read_text()
    assert words == (folder / "words.txt").read_text() + f"<brk> {len(new)}\n"
    assert (folder / "new/unigram_probs.txt").read_text().splitlines()[2] == "2 1e-07"
    recipe("diff -r new again; test -f new/word_embedding.final.mat -a ! -L new/final.raw")

    score = "echo the cat near the sea sleeps | rnnlm-score --normalize-probs=false"
    assert buna(f"{score} new").stdout == buna(f"{score} fit").stdout
    assert perplexity(recipe, "new", "<(echo the queens rule)") > 1
    assert "overwrite" in failure(recipe, "rnnlm/change_vocab.sh words.txt fit fit/")

    recipe("""sed 's/<s>/<S>/; s,</s>,</S>,; s/.unk./<UNK>/' words.txt >upper.txt
        rnnlm/change_vocab.sh upper.txt fit upper""")
    score = "echo the zebra sleeps | rnnlm-score --normalize-probs=false"
    assert buna(f"{score} upper").stdout == buna(f"{score} fit").stdout

    buna("rnnlm-export fit packed; rnnlm-fit --init=packed --epochs=0.01 train.txt by_word")
    refusal = failure(recipe, "rnnlm/change_vocab.sh words.txt by_word out")
    assert "no features for a new word, such as '[unk]'" in refusal
    recipe("rnnlm/change_vocab.sh fit/config/words.txt by_word out")


def test_sentence_scores(recipe, buna):
    lattice_files.make_model(buna, "model", 1)
    (recipe.folder / "in").write_bytes(
        b"\xef\xbb\xbfone a\tb c \r\nempty\r\n\r\ntwo <s> c b a </s>"
    )
    costs = lattice_files.word_costs(buna, [(5, 6, 7), (), (7, 6, 5)])
    wanted = [sum(terms) for terms in costs.values()]
    for suffix, order in (("", 1), ("_back", -1)):
        recipe(f"rnnlm/compute_sentence_scores{suffix}.sh model temp in out")
        keys, got = zip(*map(str.split, (recipe.folder / "out").open()), strict=True)
        assert keys == ("one", "empty", "two")
        np.testing.assert_allclose(np.array(got, float), wanted[::order], atol=1e-4)
    recipe("echo key a zebra >in; rm out")
    for command in (
        "compute_sentence_scores.sh model temp in out",
        "compute_perplexity.sh model in",
    ):
        assert re.search("in:1: .* is not in the vocabulary", failure(recipe, f"rnnlm/{command}"))
    assert not (recipe.folder / "out").exists()


def test_pruned_rescoring_needs_no_kaldi(recipe, buna):
    draw = random.Random(1)
    odd = recipe.folder / "a 'b' \"$c\"; JOB"
    for name in ("lang", "in", "../local"):
        (odd / name).mkdir(parents=True)
    lattice_files.make_model(buna, "model", 1)
    shutil.copytree(recipe.folder / "model", odd / "model")
    lattice_files.write_words(odd / "lang/words.txt", lattice_files.WORDS)
    old_lm = lattice_files.Trigram(draw)
    (odd / "lang/G.fst").write_bytes(old_lm.fst())
    (odd / "in/num_jobs").write_text("2\n")
    archives = [lattice_files.random_lattice(draw, key) for key in "xy"]
    for job, archive in enumerate(archives, 1):
        (odd / f"in/lat.{job}.gz").write_bytes(gzip.compress(archive.encode()))
    recipe("""printf '#!/bin/sh\\necho "$#,$2,$3" >scored' >local/score.sh; chmod +x local/*""")
    path = shlex.quote(odd.name)
    command = "rnnlm/lmrescore_pruned.sh --weight 0.3 --lattice-prune-beam 1000 --max-ngram-order 0"
    command += f" --cmd 'run.pl --mem 1G' {path}/lang {path}/model data {path}/in {path}/out"
    recipe(command)
    assert (recipe.folder / "scored").read_text() == "5,run.pl --mem 1G,data\n"
    assert (odd / "out/num_jobs").read_text() == "2\n"
    paths = lattice_files.all_paths(archives[1])["y"]
    costs = lattice_files.word_costs(buna, {words for words, *_ in paths})
    wanted = [(w, f, a, g + 0.3 * (sum(costs[w]) - old_lm.cost(w))) for w, f, a, g in paths]
    got = lattice_files.all_paths(gzip.decompress((odd / "out/lat.2.gz").read_bytes()).decode())
    lattice_files.assert_same_paths(got, {"y": wanted})

    def results():
        return [(odd / "out" / name).read_bytes() for name in ("lat.1.gz", "lat.2.gz", "num_jobs")]

    before = results()
    recipe(f"truncate -s -9 {path}/in/lat.2.gz; rm scored")
    assert "a job failed" in failure(recipe, command)
    assert results() == before and not (recipe.folder / "scored").exists()
    recipe(f"echo 1 >{path}/in/num_jobs; {command}")
    assert sorted(path.name for path in (odd / "out").iterdir()) == ["lat.1.gz", "log", "num_jobs"]
    recipe(f"ln -sf ../out/lat.1.gz {path}/in/lat.1.gz")
    assert "would overwrite" in failure(recipe, command)
    recipe(f"cp --remove-destination {path}/out/lat.1.gz {path}/in")
    assert "would overwrite" in failure(recipe, f"{command}/../in")
    lattice_files.write_words(odd / "lang/words.txt", ["<eps>", "a"])
    assert "differ from id 1 on" in failure(recipe, command)


def test_a_reversed_model_does_not_rescore_forwards(recipe, buna):
    (recipe.folder / "train.txt").write_text(toy_text.text(100, 1))
    (recipe.folder / "xconfig").write_text(toy_text.XCONFIG)
    buna("rnnlm-fit --xconfig=xconfig --epochs=1 --reverse train.txt back")
    recipe("mkdir lang in; cp back/config/words.txt lang; touch lang/G.fst in/lat.1.gz")
    recipe("echo 1 >in/num_jobs")
    command = "rnnlm/lmrescore_pruned.sh --skip-scoring true lang back data in out"
    assert "lmrescore_back.sh" in failure(recipe, command)
    buna("rnnlm-recipe check-model --reverse lang/words.txt back")


def test_files_as_people_save_them(recipe):
    prepare(recipe)
    for folder in ("text", "config"):
        (recipe.folder / f"{folder}2").mkdir()
        for path in (recipe.folder / folder).iterdir():
            if path.suffix == ".counts":
                continue
            text = path.read_text().strip().replace("\n", " \r\n\r\n")
            text = text if path.name == "xconfig" else text.replace(" ", " \t")
            (recipe.folder / f"{folder}2" / path.name).write_text("\ufeff" + text)
    recipe(f"{PREPARE} --sampling false text2 config2 exp2; diff -r -x config exp exp2")


def test_counts_follow_the_text(recipe):
    recipe("mkdir text; echo 'b a  b' >text/x.txt; rnnlm/ensure_counts_present.sh text")
    assert (recipe.folder / "text/x.counts").read_text() == "</s> 1\na 1\nb 2\n"
    recipe("echo c c c >>text/x.txt; touch -r text/x.txt text/x.counts")
    words = recipe("rnnlm/get_vocab.py text").stdout.split()[::2]
    assert words == ["<eps>", "<s>", "</s>", "<brk>", "c", "b", "a"]


def test_what_validation_refuses(recipe):
    write_inputs(recipe)
    recipe("mkdir good; cp -r text config good; rnnlm/validate_config_dir.sh text config")
    for change, message in [
        ("rm text/dev.txt", "no dev.txt"),
        ("rm text/news.txt text/talk.txt", "no training text"),
        ("touch text/notes.md", "notes.md does not belong"),
        ("sed -i '2s/^/<s> /' text/news.txt", "news.txt:2: <s> is reserved"),
        ("sed -i '3s,$, </s>,' text/news.txt", "news.txt:3: </s> is reserved"),
        ("sed -i 2d config/data_weights.txt", "no weight for text/talk.txt"),
        ("echo news 1.5 1 >config/data_weights.txt", "data_weights.txt:1: expected a whole"),
        ("echo '<unk>' >config/oov.txt", "lacks its unknown word"),
        ("sed -i 's/<brk>/x/' config/words.txt", "lacks <brk>"),
        ("sed -i '2i fixed-affine-layer name=lda' config/xconfig", "fixed-affine-layer"),
        ("sed -i '$s/dim=24/dim=8/' config/xconfig", "must be the output's, 8"),
        ("sed -i '1s/0.01/2/' config/features.txt", "feature 0 has the scale 2"),
    ]:
        recipe(f"rm -r text config; cp -r good/* .; {change}")
        assert message in failure(recipe, "rnnlm/validate_config_dir.sh text config"), change
    recipe("rm -r text config; cp -r good/* .; echo 'a </s> zebra' >>text/talk.txt")
    check = "rnnlm/validate_text_dir.py text --allow-internal-eos false"
    recipe(check)
    assert "talk.txt:51" in failure(recipe, f"{check} --spot-check=false")
    assert "oov.txt" in failure(recipe, f"{PREPARE} text config exp")
    assert not (recipe.folder / "exp/unigram_probs.txt").exists()
    assert "splits" in failure(recipe, f"{PREPARE} text config .")


def test_small_tools(recipe):
    prepare(recipe)
    assert recipe("rnnlm/get_embedding_dim.py exp/0.raw").stdout == "24\n"
    symbols = recipe("rnnlm/get_special_symbol_opts.py <config/words.txt").stdout
    assert symbols == "--bos-symbol=1 --eos-symbol=2 --brk-symbol=3 \n"
    assert recipe("rnnlm/get_num_splits.sh 900 text config/data_weights.txt").stdout == "3\n"
    shown = recipe("rnnlm/show_word_features.py exp/word_feats.txt config/features.txt").stdout
    assert shown.startswith('0\t\n1\t "constant"=0.01 "special <s>"=1\n')
    check = "rnnlm/validate_word_features.py --features-file config/features.txt exp/word_feats.txt"
    recipe(f"{check}; rnnlm/validate_features.py config/features.txt")
    assert "word 5 " in failure(recipe, f"sed -i '6s/0.01/0.02/' exp/word_feats.txt; {check}")

    text = recipe("rnnlm/initialize_matrix.pl --first-column 1 --first-element -2 100 25").stdout
    matrix = np.array(text.strip("[] \n").split(), float).reshape(100, 25)
    assert list(matrix[:, 0]) == [-2] + [1] * 99
    assert matrix[:, 1:].std() == pytest.approx(0.2, rel=0.05)


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="perl-base is Debian's")
def test_the_perl_script_needs_only_a_minimal_perl(recipe):
    minimal = "@INC = grep /perl-base/, @INC; $0 = shift; do $0; die $@"
    text = recipe(f"perl -e '{minimal}' ./rnnlm/initialize_matrix.pl 2 3").stdout
    assert len(text.strip("[] \n").split()) == 6


def test_more_splits_than_open_files(recipe):
    write_inputs(recipe, features=False)
    recipe("echo news 9 1 >config/data_weights.txt; rm text/talk.*")
    command = "rnnlm/prepare_split_data.py --vocab-file config/words.txt text out"
    command += " --data-weights-file config/data_weights.txt --num-splits"
    recipe(f"ulimit -n 1024; {command} 1100; cat out/[0-9]*.txt | sort >many; {command} 1")
    recipe("cat out/[0-9]*.txt | sort | cmp - many")


@pytest.mark.parametrize("programs", ["prefix/bin", "elsewhere"])
def test_installed_scripts_find_the_programs(recipe, buna, programs):
    shutil.copytree(UTILS, recipe.folder / "prefix/share/buna/utils", symlinks=True)
    recipe.env.pop("BUNA_BUILD", None)
    recipe("ln -sfn prefix/share/buna/utils/rnnlm rnnlm; mkdir text; echo a >text/x.txt")
    assert "cannot find Buna's programs" in failure(recipe, "rnnlm/get_vocab.py text")
    buna(f'ln -s "$(dirname "$(command -v rnnlm-recipe)")" {programs}')
    assert "a 4" in recipe("PATH=$PATH:$PWD/elsewhere rnnlm/get_vocab.py text").stdout


def test_the_sampling_lm_is_the_same_in_little_memory(buna):
    draw = random.Random(1)
    lines = (
        " ".join(str(4 + int(400 * draw.random() ** 4)) for _ in range(9)) for _ in range(5000)
    )
    (buna.folder / "text").write_text("".join(f"{draw.choice('12')} {line}\n" for line in lines))
    command = "rnnlm-get-sampling-lm --vocab-size=404 --unigram-factor=2"
    buna(f"{command} text whole; {command} --counts-megabytes=0.05 --temp-dir=. text parts")
    buna("cmp whole parts")
    assert "none" in buna.refuses(f"{command} --counts-megabytes=0.05 --temp-dir=none text parts")
