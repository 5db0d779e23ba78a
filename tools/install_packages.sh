#!/usr/bin/env bash
# Installs those Debian packages of the given groups that are missing, as root or through sudo.
# Where it cannot, it prints the command to run and fails.
#
# Usage: tools/install_packages.sh GROUP...    The groups are listed below.
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake make pkg-config libopenblas-dev libhwy-dev libboost-program-options-dev
           libboost-iostreams-dev libutf8proc-dev nlohmann-json3-dev libfmt-dev libfst-dev
           libpugixml-dev libstb-dev libsentencepiece-dev zlib1g-dev libzstd-dev
           libpcre2-dev libonnx-dev libprotobuf-dev protobuf-compiler"
  [test]="libgtest-dev libgmock-dev python3-pytest python3-numpy python3-sentencepiece
          python3-pytest-xdist bzip2 xz-utils zstd groff-base"
  [mpi]="libopenmpi-dev openmpi-bin"
  [slurm]="slurm-wlm munge iproute2"
  [gridengine]="libdb5.3 libhwloc15 libjemalloc2 libmunge2 iproute2"
  [demo]="bible-kjv bible-kjv-text xz-utils"
  [asr]="flite pocketsphinx pocketsphinx-en-us irstlm"
  [python]="python3-dev python3-venv"
  [fashion]="dataset-fashion-mnist"
  [bench]="libbenchmark-dev time"
  [deb]="dpkg-dev file"
  [lint]="clang-format shellcheck python3-venv python3-dev"
  [sanitize]="clang-19 libclang-rt-19-dev lld-19 llvm-19"
  [ci]="ccache"
)

wanted=()
for group in "$@"; do
  for package in ${groups[$group]:?is not a group of packages}; do
    wanted+=("$package")
  done
done

if ! command -v dpkg-query >/dev/null; then
  echo "This system has no Debian packages. Going on as if it had the likes of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat='${Status}\n' "$package" 2>/dev/null || true)
  [[ $status == *"ok installed"* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root() {
  if [[ $(id -u) == 0 ]]; then
    "$@"
  elif [[ -t 0 ]]; then
    sudo "$@"
  else
    sudo --non-interactive "$@"
  fi
}

install_missing() {
  # One unreachable source fails the update, but need not hold what we want.
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${missing[@]}"
}

echo "Installing ${missing[*]}" >&2
if ! install_missing; then
  cat >&2 <<END

Some packages could not be installed. Run this, or have an administrator run it, and try again:

    sudo apt-get update && sudo apt-get install -y ${missing[*]}

END
  exit 1
fi
