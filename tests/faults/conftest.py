"""Each test tries a seeded few of its faults. With --all-faults it tries them all, and a table of
the counts follows."""

from collections import Counter
from random import Random

import pytest
from conftest import BUILD, Shell

from .jobs import TRAINERS
from .lab import Lab, Trials


def pytest_addoption(parser):
    parser.addoption("--all-faults", action="store_true", help="try every fault, not a few")
    parser.addoption("--fault-seed", default="0", help="chooses the few, and the random moments")


def pytest_configure(config):
    config.addinivalue_line("markers", "some_jobs: without --all-faults, only a third of its jobs")
    config.addinivalue_line("markers", "all_faults_only: too slow for every run")


def random_for(test):
    return Random(test.config.getoption("--fault-seed", "0") + test.name)


def pytest_collection_modifyitems(config, items):
    def is_chosen(test):
        if test.get_closest_marker("all_faults_only"):
            return False
        if not test.get_closest_marker("some_jobs") or test.callspec.params["job"] in TRAINERS:
            return True
        return random_for(test).random() < 1 / 3

    if not config.getoption("--all-faults", False):
        items[:] = filter(is_chosen, items)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(Shell(tmp_path_factory.mktemp("faults"), BUILD / "bin"))


@pytest.fixture
def trials(request, record_property):
    everything = request.config.getoption("--all-faults", False)
    return Trials(random_for(request.node), everything, record_property)


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("--all-faults", False):
        return
    tried, failed = Counter(), Counter()
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            kinds = [kind for _, kind in report.user_properties]
            tried.update(kinds)
            failed.update(kinds[-1:] if report.failed else [])  # a test ends at its first failure
    terminalreporter.write_line("\n| Fault | Trials | Failures |\n|---|---:|---:|")
    for kind, count in sorted(tried.items()):
        terminalreporter.write_line(f"| {kind} | {count:,} | {failed[kind]} |")
