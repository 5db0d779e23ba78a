"""tools/check_gpu.sh, rehearsed on the CPU with stand-ins for what needs a card."""

import pytest
from conftest import BUILD, ROOT, unsanitized

pytestmark = unsanitized  # it trains at full size

CHECK = f"{ROOT}/tools/check_gpu.sh --use-gpu=no --build=build --logs=logs --jobs=2"
STAND_INS = {
    "build/tests/a_test": "echo Suite.Name/cuda",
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


def test_one_failure_is_reported_and_stops_nothing(buna):
    result = buna.run(f"OMP_NUM_THREADS=1 {CHECK} --seconds=3000 --peers=peers --kaldi=peers")
    lines = result.stdout.splitlines()
    assert result.returncode == 1
    assert [line for line in lines if line.startswith(("FAILED", "OUT"))] == [
        "FAILED  racecheck-a_test"
    ]
    for name in ("fit-bf16", "train-tf32:graphs", "score-fp32", "torch-1024", "versus"):
        assert f"passed  {name}" in lines
    assert "    side-streams --use-gpu=no --precision=tf32 --seconds" in result.stdout


def test_what_misses_the_deadline_fails(buna):
    result = buna.run(f"{CHECK} --seconds=1")
    assert result.returncode == 1
    assert "OUT OF TIME  a_test" in result.stdout
    assert "FAILED  fit-fp32" in result.stdout
