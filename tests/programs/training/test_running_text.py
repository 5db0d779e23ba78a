"""Context across sentences: --running-text in training and scoring, and --recordings."""

import json
import math
import random

import pytest
import toy_lists
import toy_text
from conftest import BUILD, Shell
from results import metrics

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --minibatch-size=256 --dropout=0"
DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday"]
NAMES = [f"name{i}" for i in range(200)]


def documents(count, seed):
    """Each goes on from day to day, and keeps to one name."""
    draw = random.Random(seed)
    starts = [(draw.randrange(5), draw.choice(NAMES)) for _ in range(count)]
    return [[f"on {DAYS[(day + i) % 5]} came {name}" for i in range(6)] for day, name in starts]


def as_text(all_documents):
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in all_documents)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("running")
    (path / "xconfig").write_text(toy_text.XCONFIG)
    (path / "train").write_text(as_text(documents(600, 1)))
    (path / "dev").write_text(as_text(documents(20, 2)))
    Shell(path, BUILD / "bin")(f"{FIT} --running-text --epochs=8 --dev=dev train m")
    return path


@pytest.fixture(autouse=True)
def _link(folder, tmp_path):
    for entry in folder.iterdir():
        (tmp_path / entry.name).symlink_to(entry)


def word_scores(buna, text, flags="--running-text"):
    (buna.folder / "text").write_text(text)
    lines = buna(f"rnnlm-score --per-word {flags} m text").stdout.splitlines()
    return [[float(score) for score in line.split()[1::2]] for line in lines]


def test_the_network_learns_what_follows_and_the_cache_what_comes_again(buna):
    text = as_text(documents(1, 3))
    running, alone = word_scores(buna, text), word_scores(buna, text, "")
    assert running[0] == alone[0]
    for with_context, without in zip(running[1:], alone[1:], strict=True):
        assert with_context[1] > -0.5 > -1.2 > without[1]  # the day
        assert with_context[3] > without[3] + 2  # the name
    printed = json.loads(buna("rnnlm-score --summary m dev").stdout)
    assert metrics(buna.folder / "m")[-1]["dev_perplexity"] < 0.85 * printed["perplexity"]


def test_the_probabilities_after_a_context_sum_to_one(buna):
    words = (buna.folder / "m/config/words.txt").read_text().split()[::2]
    endings = ["", *(w for w in words if w == "<unk>" or not w.startswith("<"))]
    text = as_text([*documents(1, 3)[0], f"on friday came {word}"] for word in endings)
    last_lines = word_scores(buna, text)[6::8]
    assert sum(math.exp(line[3]) for line in last_lines) == pytest.approx(1, abs=2e-3)


def test_a_blank_line_starts_afresh_and_threads_and_pipes_change_nothing(buna):
    first, second = documents(2, 4)
    long = [line for lines in documents(90, 5) for line in lines]  # it outgrows the cache
    together = word_scores(buna, as_text([first, long, second]).replace("\n\n", "\r\n \r\n"))
    assert together[:6] == word_scores(buna, as_text([first]))
    assert together[-6:] == word_scores(buna, as_text([second]))
    whole = buna("rnnlm-score --running-text --num-threads=3 m dev").stdout
    one_by_one = """coproc rnnlm-score --running-text m -
        while read -r line; do
          echo "$line" >&"${COPROC[1]}"; read -r score <&"${COPROC[0]}"; echo "$score"
        done <dev"""
    assert buna(one_by_one).stdout == whole


def test_the_state_of_a_long_document_is_as_good_as_that_of_a_short_one(buna):
    long = [f"on {DAYS[i % 5]} came name1" for i in range(3000)]
    days = [line[1] for line in word_scores(buna, as_text([long]))]
    assert min(days[-100:]) > -0.5


def test_what_cannot_go_with_it(buna):
    assert "--reverse" in buna.refuses(f"{FIT} --running-text --reverse train other")
    buna(f"{FIT} --reverse --epochs=0.1 train back; {FIT} --running-text --epochs=0.1 train run")
    assert "reads backwards" in buna.refuses("rnnlm-score --running-text back dev")
    assert "--running-text" in buna.refuses(f"{FIT} --resume --epochs=0.2 train run")


@pytest.mark.parametrize("form", ["tsv", "nbest"])
def test_recordings_mend_a_name_that_was_heard_before(buna, form):
    lists, recordings, right = {}, {}, {}
    known = set((buna.folder / "train").read_text().split())
    for number, lines in enumerate(documents(12, 6)):
        if not known.issuperset(lines[0].split()):
            continue
        for i, line in enumerate(lines):
            key, wrong = f"r{number}_{i}", line.rsplit(" ", 1)[0] + f" {NAMES[7 * number + i]}"
            lists[key] = [(wrong, -1), (line, -1.2)] if i == 4 else [(line, -1), (wrong, -9)]
            recordings[key], right[key] = f"r{number}", line
    (buna.folder / "lists").write_text(getattr(toy_lists, form)(lists))
    (buna.folder / "recordings").write_text(toy_lists.keyed(recordings))
    command = (
        f"rnnlm-rescore --input={form} --output=text --weight=1 --acoustic-scale=1 --prior-share=0"
    )
    assert buna(f"{command} --recordings=recordings m lists -").stdout == toy_lists.keyed(right)
    assert buna(f"{command} m lists -").stdout != toy_lists.keyed(right)


def test_lists_get_the_scores_of_running_text_in_any_batch(buna):
    lines = [line for document in documents(150, 7) for line in document]  # the context is cut
    lists = {f"u{i}": [(line, -1), ("on came " * 20, -2)] for i, line in enumerate(lines)}
    (buna.folder / "lists").write_text(toy_lists.tsv(lists))
    (buna.folder / "recordings").write_text(toy_lists.keyed(dict.fromkeys(lists, "one")))
    command = "rnnlm-rescore --input=tsv --output=jsonl --weight=1 --score-unknown"
    command += " --recordings=recordings"
    printed = buna(f"{command} --num-threads=3 m lists -").stdout
    assert printed == buna(f"{command} --num-threads=1 m lists -").stdout
    best = [json.loads(line)["hypotheses"][0]["scores"] for line in printed.splitlines()]
    got = [named["model"] + named.get("unknown_model", 0) for named in best]
    wanted = word_scores(buna, as_text([lines]), "--running-text --normalize-probs=false")
    assert got[:400] == pytest.approx([sum(line) for line in wanted[:400]], abs=2e-3)
