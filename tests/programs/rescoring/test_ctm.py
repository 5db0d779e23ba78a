"""Times, confidences and boosts from lattices."""

import json
import math
import re
from random import Random

import pytest
from integration.manual import example
from lattice_files import WORDS, Trigram, all_paths, assert_same_paths, make_model, random_lattice

RESCORE = "rnnlm-rescore --old-lm=lm.arpa --max-ngram-order=0 --beam=1000"
RAW = "--weight=0 --confidence-temperature=1 --confidence-slope=1 --confidence-bias=0"
# Silence, a, then b or c, silence, d. The odds are 3 to 1 on b.
ALIGNED = f"""key
0 1 0 0,0,1_1
1 2 5 0,0,2_2_2
2 3 6 0,0,3_3_3_3
2 3 7 {math.log(3)},0,4_4_4_4
3 4 0 0,0,1
4 5 8 0,0,5_5
5 0,0,1

"""


@pytest.fixture(autouse=True)
def _models(buna, tmp_path):
    make_model(buna, "model", seed=1)
    (tmp_path / "lm.arpa").write_text(Trigram(Random(1)).arpa())
    (tmp_path / "lat").write_text(ALIGNED)


def test_words_have_their_times_and_posteriors(buna):
    result = buna(f"{RESCORE} {RAW} --output=ctm --frame-shift=0.03 model ark:lat -")
    assert result.stdout.splitlines() == [
        "key 1 0.06 0.09 a 1.0000",
        "key 1 0.15 0.12 b 0.7500",
        "key 1 0.30 0.06 d 1.0000",
    ]
    assert "not aligned" not in result.stderr


def test_jsonl_has_the_same_confidences_however_few_paths_it_lists(buna):
    lines = buna(f"{RESCORE} --output=ctm model ark:lat -").stdout.splitlines()
    printed = buna(f"{RESCORE} --output=jsonl --nbest-size=1 model ark:lat -").stdout
    confidences = json.loads(printed)["hypotheses"][0]["word_confidences"]
    assert confidences == pytest.approx([float(line.split()[5]) for line in lines], abs=1e-4)
    assert 0 < confidences[1] < confidences[0] < 1


def test_slf_keeps_the_time_at_which_it_starts(buna):
    (buna.folder / "u.slf").write_text(
        "N=3 L=2\nI=0 t=1.5\nI=1 t=1.75\nI=2 t=2.3\nJ=0 S=0 E=1 W=a a=-1\nJ=1 S=1 E=2 W=b a=-1\n"
    )
    printed = buna(f"{RESCORE} {RAW} --input=slf --output=ctm model u.slf -").stdout
    assert printed == "u 1 1.50 0.25 a 1.0000\nu 1 1.75 0.55 b 1.0000\n"


def test_times_that_are_missing_or_rough_are_not_passed_off(buna):
    (buna.folder / "nbest").write_text("u-1 0 1 a b\n")
    assert "has no times" in buna.refuses(f"{RESCORE} --input=nbest --output=ctm model nbest out")
    assert not (buna.folder / "out").exists()
    assert "text or jsonl" in buna.refuses("rnnlm-rescore --input=tsv --output=ctm model tsv out")
    (buna.folder / "lat").write_text(ALIGNED.replace("2_2_2", ""))
    assert "lattice-align-words" in buna(f"{RESCORE} --output=ctm model ark:lat -").stderr


def test_the_manuals_tuned_weights_give_the_same_lines_again(buna):
    buna("""mkdir lang dev test exp; mv model exp; cp lm.arpa lang/G.carpa
        cp exp/model/config/words.txt lang; gzip <lat | tee dev/lat.1.gz >test/lat.1.gz
        echo key a b d >dev.txt""")
    buna(example("confidences.md", "Times and confidences"))
    assert "--confidence-slope=" in (buna.folder / "weights.conf").read_text()
    lines = (buna.folder / "test.ctm").read_text()
    assert lines == (buna.folder / "dev.ctm").read_text() and lines.count("\n") == 3


def test_every_path_gains_for_its_boosted_words(buna):
    random = Random(2)
    (buna.folder / "lat").write_text("".join(random_lattice(random, f"u{n}") for n in range(25)))
    (buna.folder / "names").write_text("A b\nb, c\nE\n")

    def boosted_words(ids):
        text = "".join(WORDS[i] for i in ids)
        spans = (match.span(1) for match in re.finditer("(?=(ab|bc|e))", text))
        return len({i for span in spans for i in range(*span)})

    plain, boosted = (
        all_paths(buna(f"{RESCORE} {flags} model ark:lat ark,t:-").stdout)
        for flags in ("", "--boost=names --boost-weight=1.5")
    )
    wanted = {
        key: [(*path[:3], path[3] - 1.5 * boosted_words(path[0])) for path in paths]
        for key, paths in plain.items()
    }
    assert_same_paths(boosted, wanted)


def test_a_boosted_word_is_not_pruned_first(buna):
    (buna.folder / "lat").write_text(ALIGNED.replace(str(math.log(3)), "50"))
    (buna.folder / "names").write_text("c d\n")
    flags = "--old-lm=lm.arpa --beam=1 --boost=names --boost-weight=50 --output=text"
    assert buna(f"rnnlm-rescore {flags} model ark:lat -").stdout == "key a c d\n"
