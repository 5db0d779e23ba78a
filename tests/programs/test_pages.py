"""The page of rnnlm-rescore --report, and what report.html says of its run."""

import shlex
from html.parser import HTMLParser

import pytest
import toy_lists
import toy_text
from conftest import BUILD, Shell

MARKUP = "<script>alert('&amp;')"
RIGHT, WRONG = "the cats on a hill sleep", "the cats on a hill sleeps"
SHORT = "the cats on hill sleep"


class Page(HTMLParser):
    """Its text, with [marked] and {struck} words, and a line for each row or heading."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.text += {"mark": "[", "del": "{", "td": ": ", "dd": ": "}.get(tag, "")

    def handle_endtag(self, tag):
        self.text += {"mark": "]", "del": "}"}.get(tag, "")

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / MARKUP).write_text(toy_text.text(600, 1), encoding="utf-8")
    (folder / "xconfig").write_text(toy_text.XCONFIG)
    options = "--use-gpu=no --num-threads=1 --xconfig=xconfig --learning-rate=0.03 --epochs=12"
    Shell(folder, BUILD / "bin")(f"rnnlm-fit {options} {shlex.quote(MARKUP)} model")
    return folder / "model"


def report(buna, model, lists, options="", form="tsv"):
    (buna.folder / "in").write_text(getattr(toy_lists, form)(lists), encoding="utf-8")
    command = f"rnnlm-rescore --input={form} --output=text --weight=1 --report=page {options}"
    printed = buna(f"{command} {model} in out").stdout
    return Page(buna.folder / "page"), printed


def test_the_training_report_has_the_command_the_data_and_the_network(model):
    page = Page(model / "report.html")
    assert "script" not in page.tags
    assert "Command: rnnlm-fit --use-gpu=no" in page.text
    assert f"Text: {MARKUP}: " in page.text and "Dev text: held out: " in page.text
    assert ": lstm, from 24 values to " in page.text


@pytest.mark.parametrize("form", ["tsv", "nbest"])
def test_it_shows_what_was_fixed_and_broken(buna, model, form):
    lists = {
        "fixed": [(SHORT, -1), (RIGHT, -1.1)],
        MARKUP: [(WRONG, -1), (RIGHT, -1.1)],
        "kept": [(RIGHT, -1), (WRONG, -2)],
    }
    (buna.folder / "ref").write_text(
        toy_lists.keyed({"fixed": RIGHT, MARKUP: WRONG, "kept": RIGHT})
    )
    page, printed = report(buna, model, lists, "--reference=ref", form)
    top, rest = page.text.split("FixedThese")
    fixed, broken = rest.split("BrokenThese")
    assert (
        f"fixed errors: 1 to 0\n\nReference: {RIGHT}\n"
        f"Before: the cats on {{a}} hill sleep\nAfter: {RIGHT}\n" in fixed
    )
    assert f"{MARKUP} errors: 0 to 1" in broken and "After: the cats on a hill [sleep]\n" in broken
    assert "kept" not in rest and "script" not in page.tags
    assert "Errors before: 5.56%" in top and "Broken: 1" in top and "Weights: --weight=1 " in top
    assert f"Errors after: {printed.splitlines()[1].removeprefix('after  ')}" in top


def test_without_references_it_shows_some_changes_as_they_are_spelt(buna, model):
    lists = {
        f"u{n}": [(WRONG.title() + " <b>", -1), (RIGHT.title() + " <b>", -1.1)] for n in range(130)
    }
    page, _ = report(buna, model, lists, "--unknown-penalty=0 --spelling-weight=0")
    assert "Changed: 130" in page.text and "Errors" not in page.text
    assert page.text.count("After: The Cats On A Hill [Sleep] <b>") == 100
    assert "b" not in page.tags


def test_a_page_does_not_share_standard_output_with_the_results(buna):
    message = buna.refuses("rnnlm-rescore --input=tsv --report=- model lists -")
    assert "only one of the output, --report and --write-config" in message
