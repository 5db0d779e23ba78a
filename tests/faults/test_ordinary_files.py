"""Every text file as people save it, and every path with a name that looks like a command."""

import re
import shlex

import pytest

from .jobs import FITTING, JOB, JOBS, by_job

TEXT = re.compile(rb"[\t\n -~\x80-\xef]+")
# In an order in which they can be combined.
VARIANTS = {
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "repeated spaces": lambda text: re.sub("[ \t]", r" \g<0>", text),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
}
# Where the format gives one a meaning.
MEANINGFUL = {
    "blank lines": r"dev|letters|lat\.txt|0\.raw\.txt",  # line for line; ends a lattice or a graph
    "tabs": r"reviews|lists\.(tsv|jsonl)",  # a token; a new column; not allowed in a string
}


def text_files(lab, job):
    files = {name: lab.read(name) for source in job.inputs for name in lab.files_of(source)}
    return {name: data.decode() for name, data in files.items() if re.fullmatch(TEXT, data)}


def varied(name, text, variants):
    for variant in variants:
        if not re.fullmatch(MEANINGFUL.get(variant, ""), name):
            text = VARIANTS[variant](text)
    return text.encode()


@by_job(job for job in JOBS if job.inputs != ["packed"])
def test_text_as_people_save_it(lab, trials, job):
    clean = lab.undisturbed(job)
    files = text_files(lab, job)
    changes = [(list(files), list(VARIANTS))] * bool(files)
    if trials.everything:
        changes += [([name], [variant]) for name in files for variant in VARIANTS]
    for names, variants in trials.some("Text saved another way", changes, 1):
        with lab.changed({name: varied(name, files[name], variants) for name in names}):
            assert lab.run(job.command()).results == clean


@by_job([FITTING, *JOBS])
def test_a_path_is_never_a_command(lab, job):
    printed = lab.undisturbed(job)[0]
    names = {}
    for number, path in enumerate(job.paths):
        if path.startswith("out/"):
            names[path] = f"| touch marker {job.name} {number}"
        else:
            extension = re.search(r"(\.(gz|bz2|xz))?$", path)[0]
            names[path] = f"touch marker {job.name} {number} |{extension}"
            (lab.folder / names[path]).symlink_to(path)
    outcome = lab.run(job.command({path: shlex.quote(name) for path, name in names.items()}))
    assert outcome.results[0] == printed
    assert all((lab.folder / name).exists() for name in names.values())
    assert not (lab.folder / "marker").exists()


@pytest.mark.parametrize(
    ("name", "file", "line", "starts"),
    [
        ("compute-prob-script", "egs.scp", "key touch marker |", True),
        ("rescore-slf-script", "slf.scp", "key touch marker |", False),
        ("learn-images", "map", "touch marker |\t0", False),
        ("learn-slots", "filelist", ">marker|", False),
        ("rescore-slf", "u.slf", "U=>marker| lmname=>marker| vocab=>marker|\nN=0 L=0", False),
        ("init", "xconfig", "component name=a type=AffineComponent matrix='touch marker |'", False),
        ("init", "xconfig", "input dim=8 name=input\naffine-layer name=a matrix=>marker|", False),
        ("copy-text", "options", "--config=touch marker |", False),
        ("interpolate", "lat.txt", ">marker| \n0\n", False),
        ("score", "fit/config/oov.txt", ">marker|", False),
        ("score", "fit/special_symbol_opts.txt", "--config=>marker| $(>marker)", False),
        ("split", "config/data_weights.txt", "news 1 1\ntouch marker | 1 1", False),
    ],
)
def test_only_a_script_file_starts_a_command(lab, name, file, line, starts):
    with lab.changed({file: f"{line}\n".encode()}):
        outcome = lab.run(JOB[name].command())
    assert outcome.status == 0 or outcome.message
    assert (lab.folder / "marker").exists() == starts
    (lab.folder / "marker").unlink(missing_ok=True)
