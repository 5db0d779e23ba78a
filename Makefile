# The front door. CMake does the building, into build/; each target installs what it needs.
#
#   make                   the programs, in build/bin
#   make demo [TEXT=file]  train and evaluate a model on the King James Bible, or on your text
#   make demo-asr          speak verses, recognise them, and rescore with that model
#   make install [PREFIX=dir] [DESTDIR=dir]
#   make deb               a Debian package, in build/
#   make test              the tests
#   make docs              the pages of docs/programs, from the programs' --help
#   make test-integration  those with outside packages, schedulers and other builds; needs root
#   make test-sanitizers   the tests under the address, undefined-behaviour and thread sanitizers
#   make lint              format and static checks; needs micromamba
#   make bench             the benchmarks
#   make scale             large inputs, each under a memory cap
#   make faults            kills, full disks, broken pipes and cut files, on every program
#   make fuzz              libFuzzer on twelve groups of parsers, for FUZZ_SECONDS (600) each
#   make clean
#
# CUDA=ON|OFF|AUTO chooses the GPU back end; AUTO builds it when nvcc is found.

CUDA ?= AUTO
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

# TEXT reaches the shell only through the environment, so any file name stays as it was typed.
export BUNA_DEMO_TEXT := $(value TEXT)
unexport TEXT
MAKEOVERRIDES :=

configure = cmake -S . -B build --log-level=WARNING -DBUNA_CUDA=$(CUDA) $(CMAKE_FLAGS)
build = MAKEFLAGS=--no-print-directory cmake --build build --parallel $(JOBS)

pytest = /usr/bin/python3 -m pytest -q -rfEs -o cache_dir=build/pytest-cache

.PHONY: all installable install deb demo demo-asr test test-integration test-sanitizers lint bench \
  docs scale faults fuzz clean
.NOTPARALLEL:

all:
	tools/install_packages.sh build
	$(configure) -DBUNA_TESTS=OFF
	$(build) --target programs

installable: all
	$(build) --target installable

install: export BUNA_PREFIX := $(value PREFIX)
install: installable
	cmake --install build --prefix "$$BUNA_PREFIX"

deb: installable
	tools/install_packages.sh deb
	cpack --config build/CPackConfig.cmake -B build

demo: all
ifeq ($(value TEXT),)
	tools/install_packages.sh demo
	egs/kjv/run.sh
else
	egs/kjv/run.sh --text "$$BUNA_DEMO_TEXT"
endif

demo-asr: all
	egs/kjv-asr/run.sh

test:
	tools/install_packages.sh build test python demo
	tools/install_nanobind.sh
	$(configure) -DBUNA_TESTS=ON -DBUNA_NANOBIND:PATH=build/nanobind
	$(build)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	@grep '^SKIPPED' build/Testing/Temporary/LastTest.log || true
	$(pytest) --numprocesses=$(JOBS) tests/programs tests/faults
	PYTHONPATH=build/python PATH="$$PWD/build/bin:$$PATH" $(pytest) tests/python --ignore=tests/python/with_others

test-integration:
	tools/install_packages.sh build test mpi python
	$(configure) -DBUNA_TESTS=ON
	$(build)
	$(pytest) tests/integration

test-sanitizers:
	tools/install_packages.sh build test sanitize
	JOBS=$(JOBS) tools/test_sanitized.sh address
	JOBS=$(JOBS) tools/test_sanitized.sh thread

lint:
	tools/install_packages.sh build test bench lint
	$(configure) -DBUNA_TESTS=ON
	JOBS=$(JOBS) tools/lint.sh

docs: all
	/usr/bin/python3 tools/program_pages.py build/bin docs/programs

bench:
	tools/install_packages.sh build test bench demo
	$(configure) -DBUNA_TESTS=ON
	$(build)
	tests/bench/run.sh

scale: all
	tools/install_packages.sh test bench
	/usr/bin/python3 tests/bench/scale.py

faults: all
	tools/install_packages.sh test
	$(pytest) --numprocesses=$(JOBS) tests/faults --all-faults

fuzz: all
	tools/install_packages.sh test sanitize
	JOBS=$(JOBS) tools/build_sanitized.sh fuzz fuzzer $(CMAKE_FLAGS)
	JOBS=$(JOBS) tests/fuzz/run.sh $(FUZZ_SECONDS)

clean:
	rm -rf build
