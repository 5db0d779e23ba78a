"""Tiny Hugging Face models in rnnlm-rescore."""

import json
import re
from random import Random

import lattice_files
import pytest
import toy_lists
import toy_text
from integration.manual import example
from results import records
from tiny_transformers import Transformer, as_sentence

REFERENCES, LISTS = toy_lists.recognise(230, 1)
FEW = dict([*LISTS.items()][:8])


@pytest.fixture
def large(buna):
    return Transformer("llama", max_position_embeddings=256).save(buna.folder / "large")


@pytest.fixture
def small(buna):
    (buna.folder / "train.txt").write_text(toy_text.text(600, 2), encoding="utf-8")
    (buna.folder / "xconfig").write_text(toy_text.XCONFIG)
    buna("rnnlm-fit --num-threads=1 --epochs=4 --xconfig=xconfig train.txt small")


def rescored(buna, lists, arguments, form="tsv"):
    """Each list's hypotheses, best first."""
    (buna.folder / "in").write_text(getattr(toy_lists, form)(lists), encoding="utf-8")
    buna(f"rnnlm-rescore --input={form} --output=jsonl {arguments} in out")
    return [one["hypotheses"] for one in records(buna.folder / "out")]


def test_bare_hypotheses_are_spelt_as_sentences_and_others_stay(buna, large):
    typed = {
        "THE KINGS I'M NEAR": "The kings I'm near.",
        "<s> the  boys' </s>": "The boys'.",
        " The cat sleeps": "The cat sleeps",
        "the cat, asleep?": "the cat, asleep?",
        "a <|end|> here": "A <|end|> here.",
        "猫 睡 a": "猫睡 a.",
        "": "",
    }
    (found,) = rescored(
        buna, {"u": [(text, -1) for text in typed]}, "--score-unknown --weight=1 large", "jsonl"
    )
    for one in found:
        whole = one["scores"]["model"] + one["scores"].get("unknown_model", 0)
        assert whole == pytest.approx(large.score(typed[one["text"]]), abs=2e-3)
        assert one["scores"]["unknown_words"] == ("<" in typed[one["text"]])


@pytest.mark.parametrize("form", ["tsv", "nbest"])
def test_a_recording_gives_context_after_a_prompt(buna, large, form):
    (buna.folder / "prompt").write_text("Of cats.\n")
    (buna.folder / "recordings").write_text(toy_lists.keyed({k: "ab"[k == "u7"] for k in FEW}))
    flags = "--weight=0.1 --recordings=recordings --prompt=prompt large"
    said = []
    for key, found in zip(FEW, rescored(buna, FEW, flags, form), strict=True):
        context = "" if key == "u7" else " ".join(map(as_sentence, said[-4:]))
        for one in found:
            text = " " * bool(context) + as_sentence(one["text"])
            wanted = large.score(context + text, "Of cats.\n") - large.score(context, "Of cats.\n")
            assert one["scores"]["model"] == pytest.approx(wanted, abs=5e-3)
        said.append(FEW[key][0][0] if form == "tsv" else found[0]["text"])


def test_the_search_carries_the_same_context(buna, large):
    (buna.folder / "recordings").write_text(toy_lists.keyed(dict.fromkeys(FEW, "a")))
    flags = "--weight=1 --recordings=recordings large"
    lists = rescored(buna, FEW, flags, "nbest")
    rows = buna(f"rnnlm-rescore --input=nbest --output=nbest {flags} in -").stdout.splitlines()
    wanted = [-one["scores"]["model"] for found in lists for one in found]
    assert [float(row.split()[1]) for row in rows] == pytest.approx(wanted, abs=5e-3)


def test_every_path_of_a_lattice_gets_its_sentences_score(buna, large):
    random = Random(1)
    old = lattice_files.Trigram(random)
    (buna.folder / "lm.arpa").write_text(old.arpa())
    lattice = lattice_files.random_lattice(random, "u")
    (buna.folder / "lat").write_text(lattice)
    lattice_files.write_words(buna.folder / "words.txt", lattice_files.WORDS)
    command = "rnnlm-rescore --old-lm=lm.arpa --weight=1 --beam=1000 --max-ngram-order=0"
    assert "need the recogniser's words.txt" in buna.refuses(f"{command} large ark:lat ark,t:-")
    found = buna(f"{command} --words=words.txt large ark:lat ark,t:-").stdout
    wanted = []
    for ids, frames, acoustic, graph in lattice_files.all_paths(lattice)["u"]:
        sentence = as_sentence(" ".join(lattice_files.WORDS[word] for word in ids))
        wanted.append((ids, frames, acoustic, graph - old.cost(ids) - large.score(sentence)))
    lattice_files.assert_same_paths(lattice_files.all_paths(found), {"u": wanted})


@pytest.mark.usefixtures("large", "small")
@pytest.mark.parametrize("models", ["--add-model=large --add-weight=0.2 small", "large"])
def test_shortlists_spare_the_large_model_and_keep_the_choice(buna, models):
    lists = LISTS | {
        "same": [("the cat", -1), ("THE CAT", -2)],
        "cut": [("a b", -1), ("a b c", -1)],
    }
    everything = rescored(buna, lists, f"--weight=0.2 {models}")
    wanted = [f"{key} {found[0]['text']}" for key, found in zip(lists, everything, strict=True)]

    def choose(beam):
        flags = f"--input=tsv --weight=0.2 --averaged-scores=false --shortlist-beam={beam}"
        result = buna(f"rnnlm-rescore {flags} {models} in -")
        return result.stdout.splitlines(), int(re.search(r"left out (\d+)", result.stderr)[1])

    assert choose(1000) == (wanted, 0)
    (narrow, most), (wide, some) = choose(0), choose(12)
    assert 100 < some < most
    assert len(set(wide) - set(wanted)) < 8 < len(set(narrow) - set(wanted))


@pytest.mark.usefixtures("large", "small")
def test_default_weights_come_first_and_are_the_same_for_any_output(buna):
    everything = rescored(buna, LISTS, "--add-model=large small")
    command = "rnnlm-rescore --input=tsv --add-model=large small"
    for source in ("in", "<(cat in) --num-threads=1"):
        result = buna(f"{command} {source} -")
        chosen = [line.split(" ", 1)[1] for line in result.stdout.splitlines()]
        assert len(chosen) == len(LISTS)
        assert source != "in" or chosen == [found[0]["text"] for found in everything]
        assert "--add-weight=0 " in result.stderr  # a random model earns none
        assert 0 < int(re.search(r"left out (\d+)", result.stderr)[1]) <= 30 * 4


def test_a_huge_hypothesis_is_scored_in_parts(buna, large):
    text = " ".join(toy_text.sentences(400, 3)).capitalize()
    (found,) = rescored(buna, {"u": [(text, -1), ("The cat", -2)]}, "large")
    (buna.folder / "text").write_text(f"{text}\nThe cat\n", encoding="utf-8")
    wanted = sorted(map(float, buna("rnnlm-score large text").stdout.split()))
    assert sorted(one["scores"]["model"] for one in found) == pytest.approx(wanted, abs=0.05)


@pytest.mark.usefixtures("large", "small")
def test_options_that_do_not_go_with_it_are_refused(buna):
    (buna.folder / "in").write_text(toy_lists.tsv(FEW), encoding="utf-8")
    (buna.folder / "lm.arpa").write_text(lattice_files.Trigram(Random(1)).arpa())
    for arguments, message in {
        "--arpa=lm.arpa large": "give it as --add-model",
        "--backward-model=large small": "reads forward",
        "--prompt=lm.arpa small": "needs a pretrained model",
        "--shortlist-beam=3 small": "needs a pretrained model",
        "--shortlist-beam=-1 large": "at least 0",
        "--shortlist-beam=3 --output=jsonl large": "need every score",
    }.items():
        assert message in buna.refuses(f"rnnlm-rescore --input=tsv {arguments} in out")


@pytest.mark.usefixtures("large", "small")
def test_the_manuals_commands(buna):
    (buna.folder / "test.tsv").write_text(toy_lists.tsv(FEW), encoding="utf-8")
    (buna.folder / "recordings").write_text(toy_lists.keyed(dict.fromkeys(FEW, "a")))
    buna("mv large SmolLM2-135M; mkdir exp; mv small exp/model; echo Of cats. >topic.txt")
    pages = [example("pretrained.md", title) for title in ("Using one", "Context")]
    assert json.loads(buna("".join(pages)).stdout) < 0
    assert len((buna.folder / "best.txt").read_text().splitlines()) == len(FEW)
