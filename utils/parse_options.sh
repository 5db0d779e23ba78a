# shellcheck shell=bash
# Source this after setting a script's defaults. It turns leading `--some-name value` arguments into
# the variable some_name, and leaves the rest in "$@". `--config FILE` is sourced first, wherever it
# stands among them; `--help` prints $help_message.

option_error() {
  echo "$0: $*" >&2
  exit 1
}

for ((option_index = 1; option_index < $#; option_index += 2)); do
  [[ ${!option_index} == --* ]] || break
  [[ ${!option_index} == --config ]] || continue
  config=${*:option_index+1:1}
  [[ -r $config && ! -d $config ]] || option_error "cannot read the config file $config"
  # shellcheck source=/dev/null
  source <(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//' <"$config")
done

while (($# > 0)); do
  case $1 in
    --help | -h)
      printf '%s\n' "${help_message:-No help is available.}"
      exit 0
      ;;
    --*=*) option_error "write options as --name value, not $1" ;;
    --*)
      (($# > 1)) || option_error "$1 needs a value"
      option_name=${1#--}
      option_name=${option_name//-/_}
      [[ $option_name =~ ^[A-Za-z_][A-Za-z0-9_]*$ && -v $option_name ]] ||
        option_error "there is no option $1"
      if [[ ${!option_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then
        option_error "$1 takes true or false, not $2"
      fi
      printf -v "$option_name" %s "$2"
      shift 2
      ;;
    *) break ;;
  esac
done

[[ ! -v cmd || -n $cmd ]] || option_error "--cmd must not be empty"
