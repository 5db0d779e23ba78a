"""The commands of docs/install.md, and a build with other libraries."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import PROGRAMS, ROOT
from manual import example
from programs import toy_text

IN_CHECKOUT = f"cd {shlex.quote(str(ROOT))}; HOME={shlex.quote(str(Path.home()))}"


def words_of(text):
    """Without titles' colons, and the defaults, of which some depend on the machine."""
    return set(re.sub(r"=\d+|:", "", text).split())


@pytest.fixture
def user(buna):
    """A shell in a home of its own, which does not know the build's programs."""
    buna.env = {**os.environ, "HOME": str(buna.folder)}
    (buna.folder / "train.txt").write_text(toy_text.text(200, 1), encoding="utf-8")
    return buna


def test_the_installed_tree_works_wherever_it_is_moved(user):
    install, set_path = example("install.md", "Into a folder").splitlines()
    install = install.replace("$HOME", "$first")
    user(f"""first="$HOME/it's elsewhere"; ({IN_CHECKOUT}; {install}); mv "$first/buna" .""")
    tree = user.folder / "buna"
    assert sorted(path.name for path in (tree / "bin").iterdir()) == PROGRAMS
    assert str(ROOT) not in user("readelf -d buna/bin/* buna/lib/libbuna.so").stdout

    score = user(f"{set_path}\n{example('install.md', 'A first model')}").stdout
    assert -40 < float(score) < 0
    assert user(example("install.md", "With pkg-config")).stdout.startswith(score)
    (user.folder / "CMakeLists.txt").write_text(example("install.md", "With CMake", "cmake"))
    shutil.copy(tree / "share/doc/buna/egs/c/score.c", user.folder)
    assert f"\n{score}" in user(example("install.md", "With CMake")).stdout

    user(f"diff -r -x __pycache__ {shlex.quote(str(ROOT / 'utils'))} buna/share/buna/utils")
    user("buna/share/buna/utils/run.pl JOB=1:2 log.JOB echo task JOB; grep -x 'task 2' log.2")

    for program in PROGRAMS:
        page = user(f"groff -man -ww -Tascii -P-cbou -rLL=2000n buna/share/man/man1/{program}.1")
        assert not page.stderr
        assert re.search(f"NAME\n +{program} - .*SYNOPSIS.*EXAMPLES", page.stdout, re.S)
        labels = {"Usage", "Example"}
        shown = user(f"buna/bin/{program} --help 2>&1").stdout
        assert words_of(shown) - words_of(page.stdout) <= labels


def test_the_debian_package_names_its_dependencies(user):
    user(f"({IN_CHECKOUT}; rm -f build/buna_*.deb; {example('install.md', 'As a Debian package')})")
    (package,) = (shlex.quote(str(path)) for path in ROOT.glob("build/buna_*.deb"))
    depends = user(f"dpkg-deb --field {package} Depends").stdout
    for library in "libfst", "libopenblas", "libsentencepiece", "libboost-iostreams", "libc6":
        assert library in depends
    user(f"apt-get --simulate install {package}; dpkg-deb --extract {package} root")
    assert sorted(path.name for path in (user.folder / "root/usr/bin").iterdir()) == PROGRAMS


def test_it_builds_with_openfst_1_8_and_without_cuda_and_mpi(buna, shared):
    openfst = ROOT / "build/openfst-1.8"
    if not (openfst / "lib/libfst.so").exists():
        buna(f"micromamba create -q -y -p {shlex.quote(str(openfst))} -c conda-forge openfst=1.8.4")
    program = "lattice-lmrescore-kaldi-rnnlm"
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    alike = re.findall(
        r"^(?:CMAKE_GENERATOR|CMAKE_CXX_COMPILER_LAUNCHER|BUNA_WERROR):.*", cache, re.M
    )
    # As deep as build/, so that a compiler cache sees the same command lines.
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as build:
        settings = [
            *alike,
            "BUNA_CUDA=OFF",
            "BUNA_MPI=OFF",
            "BUNA_TESTS=OFF",
            f"OPENFST_INCLUDE_DIR={openfst}/include",
            f"OPENFST_LIBRARY={openfst}/lib/libfst.so",
        ]
        buna(shlex.join(["cmake", "-S", str(ROOT), "-B", build, *(f"-D{s}" for s in settings)]))
        cores = len(os.sched_getaffinity(0))
        buna(f"cmake --build {shlex.quote(build)} --parallel {cores} --target {program}")
        shutil.copy(f"{build}/bin/{program}", buna.folder / "other")
    assert str(openfst) in buna("ldd other").stdout
    assert "mpi" not in buna("ldd other | awk '{print $1}'").stdout

    for name in "exp", "lat":
        (buna.folder / name).symlink_to(shared / "golden/recipe" / name)
    buna("rnnlm-get-word-embedding exp/word_feats.txt exp/feat_embedding.final.mat words.mat")
    arguments = "$(cat exp/special_symbol_opts.txt) words.mat exp/final.raw ark:lat/lat.txt ark,t:-"
    rescored = buna(f"./other {arguments}").stdout
    assert rescored.count("\n\n") == 6
    assert rescored == buna(f"{program} {arguments}").stdout
