"""Every kind of file cut short, and given to its readers."""

import re

import pytest
from lattice_files import ID

from .jobs import FITTING, JOB, JOBS, by_job

# Lines with no count and no end mark: what is left of one may be as good a file as the whole.
# docs/files.md names these kinds, and those below.
UNMARKED = (
    r"(train|dev|letters|reviews|ids|keyed-ids|nbest|lists.tsv|reference|recordings|options|ctf|map)"
    r"|.*(words|word-list|vocabulary|slots|filelist|xconfig|scp)"
    r"|phrases|(espnet|documents)/.*"
    r"|(text|config)/.*|fit/(word_feats|unigram_probs|config/.*)\.txt"
)
# A count shows a missing line, but not a shorter last one.
COUNTED = r"u\.slf|fann|libcudann"
# Archives of any number of entries.
ARCHIVES = r"(egs|lat)\.(ark|txt)"


def may_pass(name, data, length, log):
    if re.fullmatch(ARCHIVES, name):
        at_an_entry = re.match(rb"\s*(u|minibatch-)\d+ ", data[length:])
        return at_an_entry or "may be cut short" in log
    if re.fullmatch(COUNTED, name):
        return b"\n" not in data[length:-1]
    return re.fullmatch(UNMARKED, name)


def lengths_of(data, random):
    """Both ends, some ends of lines, and anywhere."""
    line_ends = [match.end() for match in re.finditer(b"\n", data[:-1])]
    lengths = {0, 1, 2, len(data) - 2, len(data) - 1, *random.choices(line_ends or [0], k=8)}
    lengths.update(random.choices(range(len(data) + 1), k=12))
    return sorted(length for length in lengths if 0 <= length < len(data))


@pytest.mark.some_jobs
@by_job(JOBS)
def test_a_cut_file_does_not_pass_for_a_whole_one(lab, trials, job):
    whole = lab.undisturbed(job)
    cuts = [
        (source, name, length)
        for source in job.inputs
        for name in lab.files_of(source)
        for length in lengths_of(lab.read(name), trials.random)
    ]
    for source, name, length in trials.some("File cut short", cuts, 3):
        data = lab.read(name)
        with lab.changed({name: data[:length]}):
            outcome = lab.run(job.command())
        checksummed = source in ("fit", "subwords")
        if not checksummed and may_pass(name, data, length, outcome.log):
            assert outcome.status in (0, 1) or outcome.message
        elif outcome.status == 0:
            assert outcome.results == whole  # what is gone was white space, or is not needed
        else:
            assert source in outcome.message
            assert not outcome.files


def test_a_cut_checkpoint_is_refused_and_costs_no_model(lab, trials):
    whole = lab.undisturbed(FITTING)[1]
    name = "model/checkpoint.safetensors"
    for length in trials.some("File cut short", lengths_of(whole[name], trials.random), 3):
        lab.clear(files := {**whole, name: whole[name][:length]})
        outcome = lab.go_on(FITTING.command())
        assert re.search(f"{name}.* cut short", outcome.message)
        assert outcome.files["model/final.raw"] == files["model/final.raw"]


def test_a_cut_const_arpa_is_refused(lab, trials, kaldi):
    arpa = lab.read("lm.arpa").decode()
    ids = re.sub(r"(?<=\s)(</?s>|[a-e])(?=\s)", lambda word: str(ID[word[0]]), arpa)
    (kaldi.folder / "arpa").write_text(ids)
    kaldi("arpa-to-const-arpa --bos-symbol=1 --eos-symbol=2 arpa G.carpa")
    whole = (kaldi.folder / "G.carpa").read_bytes()
    command = JOB["rescore"].command({"G.fst": "out/G.carpa"})
    lab.clear({"G.carpa": whole})
    assert lab.go_on(command).status == 0
    for length in trials.some("File cut short", lengths_of(whole, trials.random), 3):
        lab.clear({"G.carpa": whole[:length]})
        assert "G.carpa" in lab.go_on(command).message


def test_a_text_lattice_is_cut_at_each_line(lab):
    lines = lab.read("lat.txt").split(b"\n\n")[0].splitlines(keepends=True)
    job = JOB["interpolate"]
    for count in range(1, len(lines) + 1):
        with lab.changed({"lat.txt": b"".join(lines[:count])}):
            outcome = lab.run(job.command())
        if all(len(line.split()) > 2 for line in lines[1:count]):  # no final state yet
            assert "the lattice is cut short" in outcome.message
        else:
            assert "may be cut short" in outcome.log
    assert outcome.status == 0 and "may be cut short" in outcome.log
