#!/usr/bin/env bash
# Checks the format of every source file and runs the static analysers. `make lint` prepares what
# this needs. All checks run, even after one has failed.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=build/lint-venv
if ! cmp -s tools/lint-requirements.txt $venv/requirements.txt; then
  /usr/bin/python3 -m venv --clear $venv
  $venv/bin/pip install --quiet --disable-pip-version-check -r tools/lint-requirements.txt
  cp tools/lint-requirements.txt $venv/requirements.txt
fi

# Debian 12's clang-tidy also examines every system header, which takes most of its time.
tidy=${BUNA_CLANG_TIDY:-$PWD/build/clang-tidy}
[[ -x $tidy/bin/clang-tidy ]] ||
  micromamba create --quiet -y -p "$tidy" -c conda-forge clang-tools=22.1.0 clang-22=22.1.5

failed=()

# check PATTERN COMMAND...: runs the command on the source files whose paths match, if there are any.
check() {
  local files
  mapfile -t files < <(find . \( -path ./build -o -path ./.git \) -prune -o -type f -printf '%P\n' |
    grep -P "$1" | sort)
  ((${#files[@]} > 0)) || return 0
  echo "${*:2}: ${#files[@]} files"
  "${@:2}" "${files[@]}" || failed+=("$2")
}

check '\.(h|c|cc|cu|cuh)$' clang-format --dry-run --Werror
check '\.sh$|^\.ci/run$' shellcheck --external-sources
check '\.py$' $venv/bin/ruff check --no-cache
check '\.py$' $venv/bin/ruff format --no-cache --diff
check '^(?!tests/).*\.py$' $venv/bin/mypy --strict --cache-dir build/mypy-cache

echo "The order of the libraries"
tools/check_library_order.py || failed+=(check_library_order.py)

echo "clang-tidy: every .cc file of this build"
if ! /usr/bin/python3 "$tidy/bin/run-clang-tidy" -clang-tidy-binary "$tidy/bin/clang-tidy" -quiet \
  -p build -j "${JOBS:-$(nproc)}" '\.cc$' >build/clang-tidy.log 2>&1; then
  grep -Ev 'warnings? generated|^\[ *[0-9]+/|^$' build/clang-tidy.log || true
  failed+=(clang-tidy)
fi

# The bindings are built only for a wheel, so the build does not know their flags.
read -ra python_headers < <(/usr/bin/python3-config --includes | sed 's/-I/-isystem/g')
echo "clang-tidy: the Python bindings"
"$tidy/bin/clang-tidy" -quiet python/*.cc -- -std=c++17 -Isrc "${python_headers[@]}" \
  -isystem "$($venv/bin/python -m nanobind --include_dir)" || failed+=(clang-tidy)

if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
