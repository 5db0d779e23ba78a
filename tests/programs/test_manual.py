"""The commands of the README and of the pages on training and scoring, at toy size.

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
    "README.md": (
        [SCORE, *["in the.*"] * 10],
        ["exp/adapted/final.raw", "best.txt", "hypotheses.txt"],
    ),
    "docs/fit.md": ([SUMMARY], ["exp/model/report.html"]),
    "docs/prose.md": ([SCORE], ["exp/model/final.raw"]),
    "docs/running-text.md": ([SUMMARY], ["best.txt"]),
    "docs/boosting.md": ([], ["best.txt"]),
    "docs/adaptation.md": ([], [f"exp/{m}/final.raw" for m in ("adapted", "mixed", "words_only")]),
    "docs/subwords.md": ([SUMMARY, *[SENTENCE] * 10], ["best.txt"]),
    "docs/scoring.md": (
        [SCORE, SUMMARY, SUMMARY, *["and the king said.*"] * 3, r"key( \S+){4}"],
        ["model.safetensors"],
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
    # An old model's format is told from its content, so ARPA can stand in for G.carpa.
    Shell(folder, BUILD / "bin")("""
        mkdir lang; cp words.txt lang; cp lm.arpa lang/G.carpa
        xz -0 lm.arpa; gzip -k test.txt lat; cp lat.gz lat.1.gz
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
    if re.search("(train.txt|documents) exp/model\n", script):
        shutil.rmtree(buna.folder / "exp")
    printed = buna(BRIEFLY + script).stdout
    assert re.fullmatch("".join(f"{line}\n" for line in lines), printed), printed
    assert all((buna.folder / name).stat().st_size > 0 for name in files)


def test_each_words_score_is_printed_as_shown(buna):
    command, shown = example("scoring.md", "Each word's score", "console").splitlines()
    printed = buna(command.removeprefix("$ ")).stdout
    assert re.sub(SCORE, "", printed) == re.sub(SCORE, "", shown) + "\n"
