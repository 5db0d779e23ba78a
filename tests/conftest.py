"""Fixtures for the tests that run the built programs.

Tests that use `shared`, `golden` or `kaldi` are skipped where those are missing. With BUNA_NO_SKIPS
set, as it is in CI, a skip is a failure.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("BUNA_BUILD", ROOT / "build")).resolve()
PROGRAMS = sorted(source.stem for source in ROOT.glob("src/*bin/*.cc"))
# Their modules serve the other folders too.
sys.path += [str(ROOT / "tests/programs" / folder) for folder in ("", "training", "scoring")]

SANITIZED = bool(os.environ.get("BUNA_SANITIZED"))
# For a test that limits or measures memory, or that loads our code into a program built otherwise.
unsanitized = pytest.mark.unsanitized


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: is no part of the sanitizers' runs")


def pytest_collection_modifyitems(config, items):
    """The sanitizers' builds have no MPI either."""

    def is_left_out(item):
        return SANITIZED and (
            item.get_closest_marker("unsanitized") or "mpirun" in item.fixturenames
        )

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("BUNA_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"BUNA_NO_SKIPS forbids this: {report.longrepr}"


class Shell:
    """Runs bash command lines in one folder, with one toolkit first on the PATH."""

    def __init__(self, folder, programs):
        self.folder = folder
        self.env = {
            **os.environ,
            "PATH": f"{programs}:{os.environ['PATH']}",
            "OMP_NUM_THREADS": "2",  # results and memory depend on it
            # Each mpirun makes and removes this folder's `ompi.*`, so two cannot share it safely.
            "OMPI_MCA_orte_tmpdir_base": str(folder),
        }

    def run(self, command):
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=3600,  # some commands compile
            check=False,
        )

    def __call__(self, command):
        """The result of a command that must succeed."""
        result = self.run(command)
        assert result.returncode == 0, f"{command}\n{result.stderr}"
        return result

    def refuses(self, command):
        """The error message of a command that must fail without crashing."""
        result = self.run(command)
        assert result.returncode == 255, f"{command}: status {result.returncode}\n{result.stderr}"
        return result.stderr[result.stderr.index("ERROR (") :]


def reference(path, what):
    if not path.exists():
        pytest.skip(f"no {what}")
    return path


@pytest.fixture
def buna(tmp_path):
    return Shell(tmp_path, BUILD / "bin")


@pytest.fixture
def kaldi(tmp_path):
    """Real Kaldi, in the same folder as `buna`."""
    programs = Path(os.environ.get("KALDI_BIN", ROOT / "build/kaldi/bin")).resolve()
    return Shell(tmp_path, reference(programs, "Kaldi; see tools/install_kaldi.sh"))


@pytest.fixture
def mpirun():
    """Gives the start of a command line for a number of ranks."""
    reference(BUILD / "src/parallel/with_mpi", "MPI in this build")
    # Shared memory is all that one machine needs, and is the quickest to start.
    options = (
        "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    )
    return lambda ranks: f"mpirun -n {ranks} {options}"


@pytest.fixture(scope="session")
def shared():
    return reference(Path(os.environ.get("BUNA_SHARED", ROOT.parent / "shared")), "reference data")


@pytest.fixture
def golden(shared, tmp_path):
    """Files made by Kaldi, linked into the test's folder under their usual relative names."""
    folder = shared / "golden/kaldi"
    for entry in folder.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    return folder
