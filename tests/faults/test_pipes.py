"""Commands that fail in Kaldi's file names, and standard streams whose other end is gone."""

import contextlib
import os
import shlex

import pytest

from .jobs import CLASSIFYING, JOBS, by_job

SOURCES = [
    ("exit 3", "status 3"),
    ("head -c {half} {name}; exit 3", "status 3"),
    ("head -c {half} {name}; kill -9 $$", "signal 9"),
    ("cat {name}; exit 3", "status 3"),
    ("cat {name}; exec >&-; exit 3", "status 3"),
]
SINKS = [
    ("exit 3", "status 3"),
    ("head -c 9 >/dev/null; kill -9 $$", "signal 9"),
    ("cat >/dev/null; exit 3", "status 3"),
]


@contextlib.contextmanager
def pipe_without_reader():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.some_jobs
@by_job(job for job in JOBS if job.kaldi_names)
def test_a_command_that_fails_midway(lab, trials, job):
    faults = []
    for name in job.kaldi_names:
        if name.startswith("out/"):
            faults += [(name, f"| {sink}", cause) for sink, cause in SINKS]
            continue
        half = len(lab.read(name)) // 2
        faults += [(name, f"{s.format(name=name, half=half)} |", cause) for s, cause in SOURCES]
    for name, command, cause in trials.some("Pipe: its command fails", faults, 2):
        outcome = lab.run(job.command({name: shlex.quote(command)}))
        assert cause in outcome.message
        assert name.startswith("out/") or not outcome.files


@pytest.mark.some_jobs
@by_job(JOBS)
def test_standard_input_that_is_closed(lab, trials, job):
    for name in trials.some("Pipe: standard input is closed", job.inputs, 1):
        outcome = lab.run("exec <&-; " + job.command({name: "-"}))
        assert outcome.message and not outcome.files


@pytest.mark.some_jobs
@by_job(job for job in [CLASSIFYING, *JOBS] if job.to_standard_output)
def test_standard_output_that_is_closed(lab, trials, job):
    for command in trials.some("Pipe: closed at the reading end", job.to_standard_output, 1):
        with pipe_without_reader() as pipe:
            assert "standard output: Broken pipe" in lab.run(command, stdout=pipe).message
        assert "cannot write standard output" in lab.run(f"{command} >&-").message


@pytest.mark.some_jobs
@by_job([CLASSIFYING, *JOBS])
def test_a_lost_log_changes_no_result(lab, trials, job):
    def results(printed, files):
        return printed, {name: data for name, data in files.items() if "jsonl" not in name}

    wanted = results(*lab.undisturbed(job))
    for redirection in trials.some("Pipe: the log's reader is gone", ["", "exec 2>&-;"], 1):
        with pipe_without_reader() as pipe:
            outcome = lab.run(f"{redirection} {job.command()}", stderr=pipe)
        assert results(*outcome.results) == wanted


@pytest.mark.parametrize(
    "command",
    [
        "rnnlm-generate --count=2000000000 packed",
        "yes the king rules | rnnlm-score packed",
        "yes u 5 6 | rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2 0.raw 0.mat -",
        "yes 1 5 6 | rnnlm-get-egs --vocab-size=50 - ark:-",
        "while cat lat.ark; do :; done | rnnlm-rescore --old-lm=G.fst kaldi ark:- ark:-",
    ],
)
def test_endless_work_stops_with_its_reader(lab, trials, command):
    trials.count("Pipe: closed at the reading end")
    outcome = lab.run(f"{command} | head -c 1; exit ${{PIPESTATUS[-2]}}")
    assert "standard output: Broken pipe" in outcome.message
