#!/usr/bin/env bash
# Prints a range of the King James Bible, such as gen1:1-mal4:6, from Debian's bible-kjv: a verse a
# line, in lower case and without punctuation.
set -euo pipefail
export LC_ALL=C

"$(dirname "$0")/../../tools/install_packages.sh" demo >&2
bible -f "${1:?Usage: $0 RANGE}" </dev/null | cut -d' ' -f2- | tr '[:upper:]' '[:lower:]' |
  tr -c "a-z'\n" ' ' | awk '{ $1 = $1; print }'
