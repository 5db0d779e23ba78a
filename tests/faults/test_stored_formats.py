"""A newer version of each stored format is refused by name, and each older one has a fixture. The
programs' own tests check the results that the fixtures give."""

import math
import re

import pytest

from .inputs import DATA
from .jobs import FIT, JOB, Job

VERSION = re.compile(rb'(?<="version":)( ?"?)(\d)')
RESUME = Job("resume", f"{FIT} --resume train run")


@pytest.mark.parametrize(
    ("job", "name", "fixtures"),
    [
        (JOB["score"], "fit/model.json", "*/model/model.json"),
        (JOB["score-packed"], "packed", "**/packed*.safetensors"),
        (RESUME, "run/checkpoint.safetensors", "**/checkpoint*.safetensors"),
        (JOB["predict"], "classifier", "classifier*.model"),
        (JOB["best-model"], "exp/metrics/dev.1.json", "metrics*.json"),
    ],
    ids=["directory", "packed", "checkpoint", "classifier", "metrics"],
)
def test_every_version_has_a_fixture_and_the_next_is_refused(lab, job, name, fixtures):
    versions = sorted({int(VERSION.search(path.read_bytes())[2]) for path in DATA.glob(fixtures)})
    newest = len(versions)
    assert versions == list(range(1, newest + 1))
    with lab.changed({name: VERSION.sub(rb"\g<1>%d" % (newest + 1), lab.read(name), 1)}):
        message = lab.run(job.command()).message
    assert re.search(f"{name}.* version {newest + 1}.* newer Buna", message)


def test_the_metrics_of_version_1_give_their_perplexity(lab):
    printed = lab.run("cp -r exp out; rnnlm-recipe finish out/exp").results[0]
    assert printed.decode().endswith(f"dev perplexity of {math.exp(4.627):.2f}\n")
