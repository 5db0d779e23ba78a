"""Installs the Python package in both of the manual's ways, and runs its tests on the wheel."""

import os
import re
import shlex
import zipfile

import pytest
from conftest import BUILD, PROGRAMS, ROOT
from integration.torch_environment import torch_python
from programs import toy_lists, toy_text

INSTALLING = (ROOT / "docs/python.md").read_text().split("## Training")[0]
FROM_GIT, FROM_WHEEL = re.findall(r"```sh\n(.*?)```", INSTALLING, re.DOTALL)
ACTIVATE = ". venv/bin/activate"


def build_settings():
    """With these, a compiler cache sees the command lines of the main build."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    return {
        "CMAKE_GENERATOR": cache["CMAKE_GENERATOR"],
        "CXX": cache["CMAKE_CXX_COMPILER"],
        "CMAKE_CXX_COMPILER_LAUNCHER": cache.get("CMAKE_CXX_COMPILER_LAUNCHER", ""),
        "CMAKE_ARGS": f"-DBUNA_WERROR={cache['BUNA_WERROR']}",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))),
        "SKBUILD_BUILD_DIR": "build",
    }


def pins(*names):
    return " ".join((ROOT / "tests/integration" / name).as_uri() for name in names)


@pytest.fixture
def user(buna):
    """A shell in an empty folder with a fresh environment, and a copy of the sources in git."""
    folder = buna.folder
    buna.env = {**os.environ, **build_settings(), "CHECKOUT": str(folder / "checkout")}
    buna.env |= {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder), "PIP_NO_COMPILE": "false"}
    buna.env["PIP_CONSTRAINT"] = pins("constraints.txt", "export-requirements.txt")  # NumPy 2
    (folder / "train.txt").write_text(toy_text.text(200, 1), encoding="utf-8")
    buna(f"""
        {shlex.quote(str(ROOT))}/tools/install_packages.sh python
        git init -q checkout
        git -C checkout --work-tree={shlex.quote(str(ROOT))} add --all
        git -C checkout -c user.name=test -c user.email=test@localhost commit -qm Sources
        git -C checkout reset -q --hard
        /usr/bin/python3 -m venv venv""")
    return buna


def check_that_it_trains_and_scores(user):
    """With the sources gone, and no compiler on the PATH."""
    code = "import buna; print(buna.fit('train.txt', 'model', epochs=10).score('the cat'))"
    log10, natural = user(f"""
        rm -rf checkout; PATH=$PWD/venv/bin
        python -c "{code}"
        echo the cat | rnnlm-score model""").stdout.split()
    assert float(log10) * 2.302585 == pytest.approx(float(natural), abs=1e-3)
    wrong, right = "the cats on a hill sleeps", "the cats on a hill sleep"
    (user.folder / "lists").write_text(toy_lists.jsonl({"u": [(wrong, -1), (right, -1.01)]}))
    command = "venv/bin/rnnlm-rescore --input=jsonl --weight=1 model lists -"
    assert user(command).stdout == f"u {right}\n"
    for program in PROGRAMS:
        assert program in user(f"venv/bin/{program} --help 2>&1").stdout
    assert "does not exist" in user.refuses("venv/bin/rnnlm-score nothing")


def test_installing_from_git(user):
    user(f"{ACTIVATE}\n{FROM_GIT}")
    check_that_it_trains_and_scores(user)


def test_the_wheel(user):
    user(f"{ACTIVATE}\n{FROM_WHEEL}")
    check_that_it_trains_and_scores(user)
    (wheel,) = user.folder.glob("dist/buna-*manylinux*.whl")
    assert wheel.stat().st_size < 25e6
    assert {"buna/py.typed", "buna/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    loaded = user("cd venv/lib/python*/site-packages/buna; ldd bin/* _core*.so").stdout
    outside = set(re.findall(r"^\s(lib[\w+]+)\S* => (?:/lib|/usr|not found)", loaded, re.M))
    assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz", "libpthread", "libdl"}

    tests = shlex.quote(str(ROOT / "tests"))
    user.env["PIP_CONSTRAINT"] = pins("constraints.txt")
    result = user.run(f"""{ACTIVATE}
        pip install -q '{wheel}[pyctcdecode,flashlight,hub]' \\
            -r {tests}/integration/python-requirements.txt
        pytest -q -p no:cacheprovider {tests}/python""")
    assert result.returncode == 0, result.stdout + result.stderr

    python = shlex.quote(str(torch_python()))
    result = user.run(f"""{python} -m pip install -q --force-reinstall --no-deps '{wheel}'
        {python} -m pytest -q -p no:cacheprovider {tests}/whisper""")
    assert result.returncode == 0, result.stdout + result.stderr
