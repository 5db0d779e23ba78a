"""The rescoring programs beside Kaldi's: its recorded results, and its lattice tools."""

import gzip

import pytest
from lattice_files import all_paths, assert_same_paths

SYMBOLS = "$(cat exp/special_symbol_opts.txt)"
ADD = f"lattice-lmrescore-kaldi-rnnlm {SYMBOLS} --lm-scale=0.5"
PRUNED = f"lattice-lmrescore-kaldi-rnnlm-pruned {SYMBOLS}"
EXACT = "--max-ngram-order=100 --lattice-compose-beam=1000"
CARPA = "--use-const-arpa=true lang/G.carpa"
MODEL = (
    "'rnnlm-get-word-embedding exp/word_feats.txt exp/feat_embedding.final.mat - |' exp/final.raw"
)


@pytest.fixture
def recipe(shared, tmp_path):
    """Links Kaldi's files into the test's folder, and reads the paths of its results by name."""
    for entry in (shared / "golden/recipe").iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    return lambda name: all_paths(
        gzip.decompress((tmp_path / f"out/{name}.lat.gz").read_bytes()).decode()
    )


def rescore(buna, command, lattices="lat/lat.txt"):
    return all_paths(buna(f"{command} {MODEL} ark:{lattices} ark,t:-").stdout)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("add_exact", f"{ADD} --max-ngram-order=100"),
        ("add_norm", f"{ADD} --max-ngram-order=100 --normalize-probs=true"),
        ("add_order2", f"{ADD} --max-ngram-order=2"),
        ("pruned_exact", f"{PRUNED} {EXACT} lang/G.fst"),
        ("pruned_exact", f"{PRUNED} {EXACT} {CARPA}"),
    ],
)
def test_the_same_paths_as_kaldi(buna, recipe, name, command):
    assert_same_paths(rescore(buna, command), recipe(name))


@pytest.mark.parametrize(
    ("name", "scale", "options"),
    [
        ("pruned_default", 0.5, "lang/G.fst"),
        ("pruned_beam2", 0.8, f"--max-ngram-order=4 --lattice-compose-beam=2 {CARPA}"),
    ],
)
def test_best_paths_as_good_as_kaldis(buna, recipe, name, scale, options):
    command = f"{PRUNED} --lm-scale={scale}"
    ours, theirs = rescore(buna, f"{command} {options}"), recipe(name)
    for key, paths in rescore(buna, f"{command} {EXACT} lang/G.fst").items():
        true_cost = {words: graph + 0.1 * acoustic for words, _, acoustic, graph in paths}
        best = [min(side[key], key=lambda p: p[3] + 0.1 * p[2])[0] for side in (ours, theirs)]
        assert true_cost[best[0]] <= true_cost[best[1]] + 2e-3, key


@pytest.mark.parametrize("lattices", ["lat.ark", "one.lattice.txt", "one.lattice.ark"])
def test_every_form_of_lattice(buna, recipe, lattices):
    ours, theirs = (
        rescore(buna, f"{PRUNED} {EXACT} lang/G.fst", f"lat/{lattices}"),
        recipe("pruned_exact"),
    )
    assert len(ours) == (6 if lattices == "lat.ark" else 1)
    assert_same_paths(ours, {key: theirs[key] for key in ours})


@pytest.mark.parametrize("old_lm", ["lm.arpa", "G.fst", "G.carpa"])
def test_rnnlm_rescore_with_every_old_lm(buna, recipe, old_lm):
    buna("mkdir model; cp -r exp/*.* model; cp -rL config model; chmod -R u+w model")
    options = "--words=lang/words.txt --weight=0.5 --max-ngram-order=0 --beam=1000"
    result = buna(f"rnnlm-rescore --old-lm=lang/{old_lm} {options} model ark:lat/lat.ark ark,t:-")
    assert_same_paths(all_paths(result.stdout), recipe("pruned_exact"))


def test_a_projected_grammar_with_symbol_tables(buna, kaldi, recipe):
    tables = "--isymbols=lang/words.txt --osymbols=lang/words.txt"
    kaldi(f"fstproject --project_type=output lang/G.fst | fstsymbols {tables} >G.fst")
    assert_same_paths(rescore(buna, f"{PRUNED} {EXACT} G.fst"), recipe("pruned_exact"))


@pytest.mark.parametrize("output", ["ark:ours", "ark,t:ours", "ark,scp:ours,ours.scp"])
def test_kaldi_reads_our_lattices(buna, kaldi, recipe, output):
    buna(f"{PRUNED} {EXACT} lang/G.fst {MODEL} ark:lat/lat.ark {output}")
    source = "scp:ours.scp" if "scp" in output else "ark:ours"
    copied = kaldi(f"lattice-copy {source} ark,t:-").stdout
    assert_same_paths(all_paths(copied), recipe("pruned_exact"))
    for program in ("lattice-best-path", "lattice-determinize-pruned", "lattice-to-nbest"):
        assert kaldi(f"{program} {source} ark,t:-").stdout.count("-dev-") == 6


def test_reversed_lattices(buna, kaldi, recipe):
    kaldi("lattice-reverse ark:lat/lat.ark ark:reversed")
    command = f"{ADD} --max-ngram-order=100"
    buna(f"{command} {MODEL} ark:reversed ark:ours")
    ours = all_paths(kaldi("lattice-copy ark:ours ark,t:-").stdout)
    assert_same_paths(ours, rescore(kaldi, command, "reversed"), tolerance=5e-3)


@pytest.mark.parametrize("name", ["G.fst", "G.carpa", "lm.arpa"])
def test_an_old_lm_that_is_cut_short(buna, recipe, name):
    buna(f"mkdir model; cp -r exp/*.* model; cp -rL config model; head -c -40 lang/{name} >cut")
    assert "cut" in buna.refuses("rnnlm-rescore --old-lm=cut model ark:lat/lat.ark ark:ours")


def test_a_real_recognisers_lattices(buna, shared, tmp_path):
    (tmp_path / "asr").symlink_to(shared / "data/kjv-asr")
    buna("tar xf asr/rnnlm.tar.xz; xzcat asr/lm.arpa.xz >lm.arpa")
    command = "rnnlm-rescore --old-lm=lm.arpa --weight=0.5 --acoustic-scale=0.125 --output=text"
    command += " --reference=asr/text.dev"
    report = buna(f"{command} --words=asr/words.txt rnnlm 'ark:zcat asr/lat.dev.gz |' best").stdout
    before, after, oracle = (float(line.split()[2]) for line in report.splitlines())
    assert (before, oracle) == (15.11, 3.52)
    assert after < 14
    buna("awk '$2 > 1 && $2 < 12407 { $2 = 12408 - $2 } 1' asr/words.txt >other.txt")
    wrong = f"{command} --words=other.txt --beam=1 rnnlm 'ark:zcat asr/lat.dev.gz |' wrong"
    assert "give the recogniser's words.txt" in buna.refuses(wrong)
    assert not (tmp_path / "wrong").exists()
    # Raw lattices with no LM scores lead to the words that their converted forms do.
    buna(f"{command} --input=slf rnnlm asr/slf raw")
    raw, best = ((tmp_path / name).read_text().splitlines() for name in ("raw", "best"))
    assert len(raw) == 4
    assert set(raw) <= set(best)
