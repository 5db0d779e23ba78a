"""The manual's links, and the commands of the README, the tutorial and the pages on training and
scoring, at toy size.

The other pages' commands run beside the tests of what they describe.
"""

import re
import shutil
from random import Random

import lattice_files
import pytest
import toy_text
from conftest import BUILD, ROOT, Shell
from integration.manual import example, examples
from test_subwords import make_pieces

BRIEFLY = 'rnnlm-fit() { command rnnlm-fit --num-threads=1 --epochs=1 "$@"; }\n'
SCORE, SUMMARY, SENTENCE = r"-\d+\.\d{4}", r'\{"sentences":10,.*\}', r".*"

# What each page's commands print, a pattern for each line, and the files that they make.
PAGES = {
    "README.md": ([], ["best.txt"]),
    "docs/fit.md": ([SUMMARY], ["exp/model/report.html"]),
    "docs/prose.md": ([SCORE], ["exp/model/final.raw"]),
    "docs/running-text.md": ([SUMMARY], ["best.txt"]),
    "docs/boosting.md": ([], ["best.txt"]),
    "docs/adaptation.md": ([], [f"exp/{m}/final.raw" for m in ("adapted", "mixed", "words_only")]),
    "docs/subwords.md": ([SUMMARY, *[SENTENCE] * 10], ["best.txt"]),
    "docs/scoring.md": (
        [SCORE, SUMMARY, SUMMARY, *["and the king said.*"] * 3, r"key( \S+){4}"],
        [],
    ),
    "docs/examples.md": ([], ["train.egs", "dev.egs"]),
    "docs/training.md": ([r"-\d.*"], ["1.raw", "1.mat"]),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with every file that the pages take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    random = Random(1)
    files = {
        "train.txt": toy_text.text(60, 1) + " ".join(lattice_files.KNOWN),
        "dev.txt": toy_text.text(10, 2),
        "recordings": "one call\n",
        "names.txt": "Kings\n",
        "test.tsv": "one\t-1\tThe king.\none\t-2\tThe kings.\n",
        "test.txt": toy_text.text(10, 3),
        "my_domain.txt": toy_text.text(40, 4).replace("house", "palace"),
        "xconfig": toy_text.XCONFIG,
        "train.int": "1 67 5689 21\n1 10002 4\n",
        "dev.int": "1 67 21\n",
        "nbest.tsv": "one\t-1\tThe king.\none\t-2\tThe kings.\n",
        "nbest.int": "key 5 6 7\n",
        "lm.arpa": lattice_files.Trigram(random).arpa(),
        "lat": lattice_files.random_lattice(random, "utterance"),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    lattice_files.write_words(folder / "words.txt", lattice_files.WORDS)
    make_pieces(folder / "bpe.model")
    Shell(folder, BUILD / "bin")("""
        xz -0 lm.arpa; gzip -k test.txt lat
        mkdir documents; cp train.txt my_domain.txt documents
        rnnlm-get-sampling-lm --vocab-size=10003 train.int sampling.lm
        rnnlm-init --num-words=10 xconfig final.raw word_embedding.final.mat
        rnnlm-fit --num-threads=1 --xconfig=xconfig --epochs=1 train.txt exp/model""")
    return folder


@pytest.fixture(autouse=True)
def _copy(inputs, tmp_path):
    shutil.copytree(inputs, tmp_path, symlinks=True, dirs_exist_ok=True)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page(buna, page):
    lines, files = PAGES[page]
    blocks = examples((ROOT / page).read_text(encoding="utf-8"))
    script = "".join(block for block in blocks if not re.search("^make ", block, re.MULTILINE))
    if re.search("(train.txt|documents) exp/model\\s", script):
        shutil.rmtree(buna.folder / "exp")
    printed = buna(BRIEFLY + script).stdout
    assert re.fullmatch("".join(f"{line}\n" for line in lines), printed), printed
    assert all((buna.folder / name).stat().st_size > 0 for name in files)


def test_each_words_score_is_printed_as_shown(buna):
    command, shown = example("scoring.md", "Each word's score", "console").splitlines()
    printed = buna(command.removeprefix("$ ")).stdout
    assert re.sub(SCORE, "", printed) == re.sub(SCORE, "", shown) + "\n"


def test_a_model_is_packed_as_shown(buna):
    buna(example("exports.md", "Packed files"))
    packed, whole = (
        float(buna(f"echo the king | rnnlm-score {model}").stdout)
        for model in ("model.safetensors", "exp/model")
    )
    assert packed == pytest.approx(whole, rel=0.02)


@pytest.mark.unsanitized
def test_the_tutorial_ends_with_fewer_errors(buna, tmp_path):
    """Its model is a small one here, and reads the Bible once."""
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (tmp_path / "egs").symlink_to(ROOT / "egs")
    script = "".join(examples(page)).removeprefix("make\n")
    printed = buna(script.replace("--time-limit=180", "--epochs=1 --preset=small")).stdout
    rows, (before, _, oracle) = (block.splitlines() for block in examples(page, "text"))
    lists = (tmp_path / "tutorial/test.tsv").read_text()
    assert all(row.removesuffix("...") in lists for row in rows)
    after = re.search(rf"{re.escape(before)}\nafter  %WER (\S+).*\n{re.escape(oracle)}", printed)
    assert float(after[1]) < float(before.split()[2]) - 0.3
    assert "Perplexity:" in printed and "Difference" in printed
    assert "awb-test-" in (tmp_path / "tutorial/rescoring.html").read_text()


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    patterns = "*.md", "docs/**/*.md", "egs/*/*.md", "tests/*.md"
    links = [
        (page, *link.partition("#")[::2])
        for pattern in patterns
        for page in ROOT.glob(pattern)
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)(?!`)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 100
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
