"""The scripts of utils/rnnlm beside the recorded results of Kaldi's."""

import gzip
import re

import numpy as np
import pytest
from lattice_files import all_paths, assert_same_paths
from recipe_folder import link_scripts

WORDS = "config/words.txt"
UNIGRAM = "--unigram-probs=config/unigram_probs.txt"
FOLDERS = "lang model data in"


@pytest.fixture
def recipe(buna, shared):
    """Kaldi's results are in golden/, and copies of its inputs beside that."""
    (buna.folder / "golden").symlink_to(shared / "golden/recipe")
    buna(
        """mkdir text model in; cp golden/text/*.txt text; cp -r golden/config golden/lang .
           cp -r golden/exp/*.* config model; chmod -R u+w text config lang model
           echo 1 >in/num_jobs; gzip <golden/lat/lat.txt >in/lat.1.gz"""
    )
    return link_scripts(buna)


@pytest.fixture
def with_kaldi(recipe, kaldi):
    recipe.env["PATH"] = kaldi.env["PATH"]
    return recipe


def rows(recipe, path):
    return [line.split() for line in (recipe.folder / path).read_text().splitlines()]


def assert_same_table(recipe, ours, theirs, **tolerance):
    ours, theirs = rows(recipe, ours), rows(recipe, f"golden/{theirs}")
    assert [row[0] for row in ours] == [row[0] for row in theirs]
    values = [[float(x) for row in side for x in row[1:]] for side in (ours, theirs)]
    np.testing.assert_allclose(*values, **tolerance)


def test_counts_vocabulary_and_unigram(recipe):
    recipe("rnnlm/ensure_counts_present.sh text; diff -r text golden/text")
    recipe("rnnlm/get_vocab.py text >vocab")
    counts = {}
    for name in ("dev", "john", "psalms"):
        for word, count in rows(recipe, f"text/{name}.counts"):
            counts[word] = counts.get(word, 0) + int(count)
    ours, theirs = ([w for w, _ in rows(recipe, p)] for p in ("vocab", "golden/prep/vocab.txt"))
    assert ours[:4] == theirs[:4] and sorted(ours) == sorted(theirs)
    assert [counts[word] for word in ours[4:]] == [counts[word] for word in theirs[4:]]
    recipe(
        f"rnnlm/get_unigram_probs.py --vocab-file={WORDS} --unk-word='<unk>'"
        " --data-weights-file=config/data_weights.txt text >probs"
    )
    assert_same_table(recipe, "probs", "config/unigram_probs.txt", rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "config/features.txt",
            "--use-constant-feature=true --special-words='<s>,</s>,<brk>,<unk>'"
            " --top-word-features=100 --min-frequency=1e-3",
        ),
        (
            "prep/features.alt.txt",
            "--min-ngram-order=1 --max-ngram-order=4 --top-word-features=10 --min-frequency=5e-4"
            " --max-feature-rms=0.05",
        ),
    ],
)
def test_features(recipe, name, options):
    recipe(f"rnnlm/choose_features.py {UNIGRAM} {options} {WORDS} >ours; cp golden/{name} theirs")
    recipe("cmp <(grep -v unigram ours) <(grep -v unigram theirs); rnnlm/validate_features.py ours")
    unigram = [
        [float(x) for row in rows(recipe, side) if row[1] == "unigram" for x in row[2:]]
        for side in ("ours", "theirs")
    ]
    np.testing.assert_allclose(*unigram, rtol=1e-10)


def test_word_features(recipe):
    features, matrix = "golden/prep/features.alt.txt", "golden/prep/word_feats.alt.txt"
    recipe(f"rnnlm/get_word_features.py {UNIGRAM} {WORDS} {features} | cmp - {matrix}")
    recipe(f"rnnlm/validate_word_features.py --features-file={features} {matrix}")


def test_preparation_and_schedule(recipe):
    recipe("rnnlm/prepare_rnnlm_dir.sh --words-per-split 1300 --sampling false text config exp")
    for name in ("word_feats.txt", "special_symbol_opts.txt", "text"):
        recipe(f"diff -r exp/{name} golden/exp/{name}")
    recipe(
        "rnnlm/train_rnnlm.sh --use-gpu no --num-epochs 20 --num-jobs-initial 1 --num-jobs-final 3"
        " --initial-effective-lrate 0.01 --final-effective-lrate 0.002 exp"
    )
    wanted = rows(recipe, "golden/train/schedule.txt")
    assert len(list(recipe.folder.glob("exp/log/train.*.log"))) == len(wanted)
    for iteration, job, split, seed, rate in wanted:
        log = (recipe.folder / f"exp/log/train.{iteration}.{job}.log").read_text()
        assert f"--srand={seed} " in log and f" text/{split}.txt " in log
        used = float(re.search(r"rnnlm-copy --learning-rate=(\S+)", log)[1])
        assert used == pytest.approx(float(rate), rel=1e-12)
    recipe("cmp exp/info.txt golden/train/info.txt")
    ours, theirs = (rows(recipe, f"{folder}/report.txt") for folder in ("exp", "golden/train"))
    assert [(row[:2], len(row)) for row in ours] == [(row[:2], len(row)) for row in theirs]
    assert float(ours[1][-1]) == pytest.approx(float(theirs[1][-1]), abs=0.15)


def test_perplexity(recipe):
    command = "rnnlm/compute_perplexity.sh model <(cut -d' ' -f2- golden/nbest/words_text)"
    assert float(recipe(command).stdout.split()[-1]) == pytest.approx(427.513, abs=2e-3)


def paths(shell, archive):
    """Through Kaldi, which reads every form."""
    return all_paths(shell(f"zcat {archive} | lattice-copy ark:- ark,t:-").stdout)


@pytest.mark.parametrize(
    ("name", "options", "removed"),
    [
        ("lmrescore", "", "nothing"),
        ("lmrescore_back", "--weight 0.3", "G.fst"),
    ],
)
def test_rescoring(with_kaldi, name, options, removed):
    with_kaldi(
        f"rm -f lang/{removed}\n"
        f"rnnlm/{name}.sh --skip-scoring true --max-ngram-order 100 {options} {FOLDERS} out"
    )
    wanted = paths(with_kaldi, f"golden/out/{name}.lat.gz")
    assert_same_paths(paths(with_kaldi, "out/lat.1.gz"), wanted, tolerance=2e-2)


def test_rescoring_subtracts_a_grammar_fst(with_kaldi):
    with_kaldi(
        "rm lang/G.carpa\n"
        f"rnnlm/lmrescore.sh --skip-scoring true --max-ngram-order 100 --weight 1 {FOLDERS} out"
    )
    before, without, added = (
        paths(with_kaldi, name)
        for name in ("in/lat.1.gz", "golden/out/minus_fst.lat.gz", "golden/out/add_exact.lat.gz")
    )
    wanted = {
        key: [
            (*b[:3], w[3] + 2 * (a[3] - b[3]))
            for b, w, a in zip(before[key], without[key], added[key], strict=True)
        ]
        for key in before
    }
    assert_same_paths(paths(with_kaldi, "out/lat.1.gz"), wanted, tolerance=2e-2)


def test_pruned_rescoring_finds_kaldis_best_paths(recipe):
    recipe(f"rnnlm/lmrescore_pruned.sh --skip-scoring true {FOLDERS} out")
    ours, theirs = (
        all_paths(gzip.decompress((recipe.folder / name).read_bytes()).decode())
        for name in ("out/lat.1.gz", "golden/out/lmrescore_pruned.lat.gz")
    )
    for key in theirs:
        best = [min(side[key], key=lambda p: p[3] + 0.1 * p[2])[0] for side in (ours, theirs)]
        assert best[0] == best[1], key


def graph_costs(shell, archive):
    return sorted(path[3] for lattice in paths(shell, archive).values() for path in lattice)


def test_nbest_rescoring(with_kaldi):
    options = "--skip-scoring true --N 5 0.8 lang model data"
    with_kaldi(f"rnnlm/lmrescore_nbest.sh {options} in out")
    with_kaldi(f"rnnlm/lmrescore_nbest_back.sh {options} out back")
    for name in ("ali", "words", "words_text", "acwt", "lmwt.withlm"):
        with_kaldi(f"cmp out/archives.1/{name} golden/nbest/{name}")
    for name in ("lmwt.lmonly", "lmwt.nolm", "lmwt.rnn", "lmwt.interp.0.8", "temp/loglikes.rnn"):
        theirs = "nbest/" + name.removeprefix("temp/")
        assert_same_table(with_kaldi, f"out/archives.1/{name}", theirs, atol=2e-3)
    for name in ("lmwt.rnn", "lmwt.rnn_bi", "lmwt.interp.0.8"):
        assert_same_table(with_kaldi, f"back/archives.1/{name}", f"nbest/back.{name}", atol=2e-3)
    wanted = sorted(float(row[1]) for row in rows(with_kaldi, "golden/nbest/back.lmwt.interp.0.8"))
    np.testing.assert_allclose(graph_costs(with_kaldi, "back/lat.1.gz"), wanted, atol=5e-3)


def test_nbest_options(with_kaldi):
    command = "rnnlm/lmrescore_nbest.sh --skip-scoring true --N 5"
    with_kaldi("rm lang/G.carpa")
    with_kaldi(f"{command} --use-phi true --keep-ali false --test true 0.3 {FOLDERS} out")
    assert_same_table(with_kaldi, "out/archives.1/lmwt.lmonly", "nbest/lmwt.lmonly", atol=2e-3)
    assert_same_table(with_kaldi, "out/archives.1/lmwt.interp.0.3", "nbest/lmwt.withlm", atol=2e-3)
    assert all(len(row) == 1 for row in rows(with_kaldi, "out/archives.1/ali"))
    with_kaldi(f": >in/lat.1.gz; {command} --stage 6 0.8 {FOLDERS} out")
    name = "lmwt.interp.0.8"
    assert_same_table(with_kaldi, f"out/archives.1/{name}", f"nbest/{name}", atol=2e-3)
