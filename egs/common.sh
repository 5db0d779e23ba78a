# shellcheck shell=bash
# What the recipes on real speech share. Source it after parse_options.sh, with $root set.

# find_in DIR NAME: prints the path of that file, which may be compressed, or fails.
find_in() {
  local suffix
  for suffix in "" .xz .gz .bz2 .zst; do
    [[ -f $1/$2$suffix ]] && printf '%s\n' "$1/$2$suffix" && return
  done
  return 1
}

# require_in DIR NAME: the same, with a message.
require_in() { find_in "$@" || option_error "$1 has no $2"; }

# as_text FILE: prints it decompressed, with a last line end.
as_text() {
  case $1 in
    *.xz) xz -dc ;;
    *.gz) gzip -dc ;;
    *.bz2) bzip2 -dc ;;
    *.zst) zstd -dc ;;
    *) cat ;;
  esac <"$1"
  echo
}

# list_clips SOURCE DIR: sets the array `clips` to the files of a folder, or of a tar file, which is
# unpacked in DIR.
list_clips() {
  local folder=$1
  if [[ ! -d $1 ]]; then
    folder=$2/clips-$(cksum <"$1" | cut -d' ' -f1)
    mkdir -p -- "$folder"
    tar -x -C "$folder" <"$1"
  fi
  mapfile -d '' clips < <(find "$(realpath -- "$folder")" -xtype f ! -name '.*' -print0 | sort -z)
  ((${#clips[@]} > 0)) || option_error "$1 has no files"
}

# python_with VENV EXTRAS [PACKAGE...]: prints the interpreter of an environment that has this
# checkout's package with those extras, and makes it if need be.
python_with() {
  if [[ ! -f $1/complete ]]; then
    "${root:?}/tools/install_packages.sh" build python &&
      /usr/bin/python3 -m venv "$1" &&
      "$1/bin/pip" install "${root}[$2]" "${@:3}" &&
      touch "$1/complete" || return
  fi >&2
  echo "$1/bin/python"
}

# error_rate REFERENCE HYPOTHESES
error_rate() {
  rnnlm-wer --print-args=false --confusions=0 -- "$@" | awk 'NR == 1 { print $2 }'
}

# error_change REFERENCE BEFORE AFTER: in points, with its 95% interval.
error_change() {
  rnnlm-wer --print-args=false --confusions=0 -- "$@" |
    awk '$1 == "Difference" { print $2 " (" $6 " to " substr($8, 1, length($8) - 1) ")" }'
}
