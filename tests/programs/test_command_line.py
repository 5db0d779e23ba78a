"""What every program does for a person at a terminal, and what it leaves in a log."""

import itertools
import re
import sys

import pytest
from conftest import BUILD, PROGRAMS, ROOT
from lattice_files import make_model
from processes import on_terminal

sys.path.append(str(ROOT / "tools"))

import program_pages  # noqa: E402

KALDIS = re.compile(r"lattice-.*|rnnlm-(train|get-.*|compute-prob|sentence-probs)")


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_and_version(buna, program):
    result = buna(f"{program} --help")
    shown, other = result.stdout, result.stderr
    if KALDIS.fullmatch(program):
        shown, other = other, shown
    assert "Example: " in shown and other == ""
    version = r"Buna \d+\.\d+\.\d+, commit ([0-9a-f]{7,}|unknown)\nBack ends: CPU(, .*)?\n"
    assert re.fullmatch(version, buna(f"{program} --version").stdout)


def test_the_version_names_what_is_built_in(buna):
    version = buna("rnnlm-fit --version").stdout
    assert ("MPI" in version) == (BUILD / "src/parallel/with_mpi").exists()
    assert ("CUDA" in version) == (buna("rnnlm-recipe has-cuda").stdout == "true\n")


@pytest.mark.parametrize("program", ["rnnlm-fit", "rnnlm-rescore", "rnnlm-score", "nnet-train"])
def test_help_begins_with_a_handful_of_options_and_groups_the_rest(buna, program):
    groups = re.findall(r"^([A-Z].*):\n((?: .*\n)+)", buna(f"{program} -h").stdout, re.M)
    assert groups[0][0].startswith("Main options")
    assert 3 <= len(re.findall("^  --", groups[0][1], re.M)) <= 7
    assert "Other options" not in dict(groups)


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("epoch", "epochs"),
        ("time_limti", "time-limit"),
        ("threads", "num-threads"),
        ("hlep", "help"),
    ],
)
def test_a_mistyped_option_gets_the_nearest(buna, typed, meant):
    result = buna.run(f"rnnlm-fit --{typed}=1 text model")
    assert result.returncode == 255
    assert result.stderr.endswith(f"; did you mean --{meant}?\n") and result.stderr.count("\n") == 1


def test_an_option_like_no_other_gets_no_guess(buna):
    assert "--zebra; --help lists" in buna.refuses("rnnlm-fit --zebra text model")


def test_a_terminal_gets_messages_without_their_source(buna):
    shown = on_terminal(buna, "rnnlm-score nothing")
    assert shown.splitlines()[-1] == "rnnlm-score: error: the model nothing does not exist"
    assert ".cc" not in shown and "rnnlm-score nothing" not in shown
    assert re.match(
        r"ERROR \(rnnlm-score\[.*\.cc:\d+\) the model", buna.refuses("rnnlm-score nothing")
    )


def test_rescoring_from_a_pipe_counts_its_utterances(buna):
    make_model(buna, "model", seed=1)
    numbers = itertools.count()

    def feed(pipe, shown):
        pipe.write(b"u%d\t0\ta b\n" % next(numbers))
        return b"utterances" not in shown

    shown = on_terminal(buna, "rnnlm-rescore --input=tsv model - out", feed)
    assert re.search(r"\x1b\[KRescoring for \d+s, \d+ utterances\r", shown)


def test_the_pages_of_the_programs_are_up_to_date():
    """If not, run `make docs`."""
    stored = {
        page.name: page.read_text(encoding="utf-8") for page in (ROOT / "docs/programs").iterdir()
    }
    assert stored == program_pages.pages(BUILD / "bin")
    assert "| `--nbest-size` | 10 | How many" in stored["rnnlm-rescore.md"]
