"""tools/check_gpu.sh, rehearsed on the CPU with stand-ins for what needs a card."""

import pytest
from conftest import BUILD, ROOT, unsanitized

pytestmark = unsanitized  # it trains at full size

CHECK = f"{ROOT}/tools/check_gpu.sh --use-gpu=no --build=build --logs=logs --jobs=2"
STAND_INS = {
    "build/tests/a_test": "echo Suite.Name/cuda",
    "build/tests/cudamatrix_test": "",
    "build/tests/nvidia-smi": "echo A card",
    "build/tests/step_bench": 'echo "$BUNA_GPU_PATHS $*"',
    "build/tests/compute-sanitizer": '[ "$2" = memcheck ]',
    "peers/torch_peer.py": "",
    "peers/versus.py": "",
}


@pytest.fixture(autouse=True)
def stand_ins(tmp_path):
    for name, command in STAND_INS.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{command}\n")
        path.chmod(0o755)
    (tmp_path / "build/bin").symlink_to(BUILD / "bin")


def test_one_failure_is_reported_and_stops_nothing(buna, tmp_path):
    result = buna.run(f"OMP_NUM_THREADS=1 {CHECK} --seconds=3000 --peers=peers --kaldi=peers")
    report = (tmp_path / "logs/report.txt").read_text()
    lines = report.splitlines()
    assert result.returncode == 1
    assert sorted(result.stdout.splitlines()[:-1]) == sorted(lines)
    assert [line for line in lines if line.startswith(("FAILED", "OUT"))] == ["FAILED  racecheck"]
    names = ("self-check-tf32", "a_test", "versus", "train-tf32:graphs", "memcheck", "torch-1024")
    places = [lines.index(f"passed  {name}") for name in names]
    assert places == sorted(places)
    assert "A card" in lines and "skipped  ranks: it needs two cards and mpirun" in lines
    assert "    side-streams --use-gpu=no --precision=tf32 --seconds" in report
    assert len(lines) < 100


def test_what_hangs_is_ended(buna, tmp_path):
    (tmp_path / "peers/versus.py").write_text("import signal; signal.pause()")
    result = buna.run(f"{CHECK} --seconds=1 --steps=versus --peers=peers --kaldi=peers")
    assert result.returncode == 1
    assert "OUT OF TIME  versus" in result.stdout


def test_without_a_card_the_report_says_why(buna):
    result = buna.run(f"CUDA_VISIBLE_DEVICES= {CHECK} --use-gpu=yes --steps=self-check")
    assert result.returncode == 1
    assert "FAILED  self-check-tf32" in result.stdout and "no GPU is usable: " in result.stdout
