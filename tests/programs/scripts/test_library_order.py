"""tools/check_library_order.py, on small trees with the real table."""

import pytest
from conftest import ROOT


def check(buna, path, header):
    (buna.folder / "docs").symlink_to(ROOT / "docs")
    source = buna.folder / "src" / path
    source.parent.mkdir(parents=True)
    source.write_text(f"#include <vector>\n#include {header}\n")
    result = buna.run(f"{ROOT}/tools/check_library_order.py .")
    return result.returncode, result.stderr


@pytest.mark.parametrize(
    "path, header",
    [("lat/a.cc", '"io/input.h"'), ("io/a.h", '"io/b.h"'), ("cudamatrix/a.cu", "<cuda_runtime.h>")],
)
def test_the_documented_order_passes(buna, path, header):
    assert check(buna, path, header) == (0, "")


@pytest.mark.parametrize(
    "path, header, message",
    [
        ("io/a.cc", '"lat/lattice.h"', "src/io/a.cc:2: io may not use lat"),
        ("latbin/a.cc", '"nnetbin/b.h"', "latbin may not use nnetbin"),
        ("io/a.cc", '"../lat/lattice.h"', "name ../lat/lattice.h from src/"),
        ("nnet/a.h", "<cuda_runtime.h>", "only cudamatrix may include cuda_runtime.h"),
        ("parallel/a.cc", "<mpi.h>", "only parallel/mpi may include mpi.h"),
        ("extra/a.cc", '"io/input.h"', "the table does not list extra"),
    ],
)
def test_a_breach_is_named(buna, path, header, message):
    status, errors = check(buna, path, header)
    assert status == 1
    assert message in errors
