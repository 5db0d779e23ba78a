#!/usr/bin/env bash
# Builds a wheel that carries its libraries, into DIR. It runs on any Linux whose C and C++ runtimes
# are as new as this machine's. Further arguments go to `pip wheel`. PYTHON chooses the interpreter.
#
# Usage:   tools/build_wheel.sh DIR [PIP-OPTION...]
# Example: tools/build_wheel.sh dist --config-settings=cmake.define.BUNA_CUDA=ON
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:?Usage: $0 DIR [PIP-OPTION...]}

"$root/tools/install_packages.sh" build python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1
"${PYTHON:-/usr/bin/python3}" -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
pip install --quiet 'auditwheel>=6.4' patchelf
pip wheel --no-deps --wheel-dir "$work" "${@:2}" "$root"
auditwheel repair --wheel-dir "$out" "$work"/buna-*.whl
