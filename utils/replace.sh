# shellcheck shell=bash
# How a recipe replaces FOLDER, such as a model: it makes FOLDER.new, and deletes nothing until that
# is finished and in place. Meanwhile FOLDER.replaced holds what is to go. Source this after
# parse_options.sh.

# refuse_inputs_in FOLDER INPUT...
refuse_inputs_in() {
  local input folder
  for input in "${@:2}"; do
    for folder in "$1"{,.new,.replaced}; do
      [[ $(realpath -m -- "$input")/ != "$(realpath -m -- "$folder")"/* ]] ||
        option_error "$input would be overwritten, with $folder; choose another --dir"
    done
  done
}

# set_aside FOLDER PATH
set_aside() {
  [[ -e $2 || -L $2 ]] || return 0
  mkdir -p -- "$1.replaced"
  mv --backup=numbered -t "$1.replaced" -- "$2"
}

# begin_afresh FOLDER: makes way for FOLDER.new, which a stopped run may have left.
begin_afresh() { set_aside "$1" "$1.new"; }

# put_in_place FOLDER
put_in_place() {
  set_aside "$1" "$1"
  mv -T -- "$1.new" "$1" || {
    [[ ! -e $1.replaced/${1##*/} ]] || mv -T -- "$1.replaced/${1##*/}" "$1"
    return 1
  }
  rm -rf -- "$1.replaced"
}
