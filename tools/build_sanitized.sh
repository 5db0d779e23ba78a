#!/usr/bin/env bash
# Builds into build/KIND with Clang's sanitizers, without CUDA and MPI.
#
# Usage: tools/build_sanitized.sh address|thread|fuzz [TARGET [CMAKE-FLAG...]]
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:?give address, thread or fuzz}

cmake -S . -B "build/$kind" --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 \
  -DBUNA_SANITIZE="$kind" -DBUNA_CUDA=OFF -DBUNA_MPI=OFF "${@:3}"
MAKEFLAGS=--no-print-directory cmake --build "build/$kind" --parallel "${JOBS:-$(nproc)}" \
  --target "${2:-all}"
