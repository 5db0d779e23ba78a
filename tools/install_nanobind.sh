#!/usr/bin/env bash
# Puts nanobind, which Debian 12 lacks, into build/nanobind. The Python package is built with it.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ ! -d build/nanobind/nanobind ]] || exit 0
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
/usr/bin/python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --target build/nanobind \
  "$(grep ^nanobind tools/lint-requirements.txt)"
