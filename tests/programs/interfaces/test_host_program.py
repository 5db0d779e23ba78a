"""libbuna.so in a program that links protobuf, OpenFst and OpenBLAS too."""

import re
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, unsanitized

pytestmark = unsanitized

HERE = Path(__file__).parent
MODELS = [HERE.parent / "data" / name / "model" for name in ("fit_version_1", "subwords_version_2")]


def check_host(buna, fst_headers, fst_library):
    buna(
        f"c++ -std=c++17 -w -c '{HERE}/host.cc' '-I{ROOT}/src/capi' '-I{fst_headers}' "
        "$(pkg-config --cflags openblas protobuf)"
    )
    ours = f"'{BUILD}/lib/libbuna.so' '-Wl,-rpath,{BUILD}/lib'"
    theirs = f"'{fst_library}' '-Wl,-rpath,{Path(fst_library).parent}' "
    theirs += "$(pkg-config --libs openblas protobuf)"
    buna(f"c++ host.o -o first {ours} {theirs}; c++ host.o -o last {theirs} {ours}")
    for model in MODELS:
        wanted = float(buna(f"echo the cat | rnnlm-score '{model}'").stdout)
        for host in "first", "last":
            score, *own = buna(f"./{host} '{model}' 'the cat'").stdout.split()
            assert float(score) == pytest.approx(wanted, abs=1e-3)
            assert own == ["message", "symbol", "3"]


def test_a_host_with_the_same_openfst(buna):
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    check_host(buna, cache["OPENFST_INCLUDE_DIR"], cache["OPENFST_LIBRARY"])


def test_a_host_with_kaldis_openfst(buna, kaldi):
    prefix = Path(kaldi("command -v rnnlm-train").stdout.strip()).parents[1]
    if not (prefix / "include/fst").exists():
        pytest.skip("this Kaldi has no OpenFst beside it")
    buna(f"mkdir include; ln -s '{prefix}/include/fst' include")
    check_host(buna, "include", prefix / "lib/libfst.so")
