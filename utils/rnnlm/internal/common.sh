# shellcheck shell=bash
# Source this after setting a script's defaults and help_message. It reads the options and the
# recipe's path.sh, finds Buna's programs, and gives the script a way to run jobs.

# shellcheck source=utils/parse_options.sh
source "$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")/../../parse_options.sh"

if [[ -f path.sh ]]; then
  set +eu # recipes write it for a shell without these
  # shellcheck source=/dev/null
  source ./path.sh
  set -eu
fi
export LC_ALL=C
# shellcheck source=utils/rnnlm/internal/programs.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/programs.sh"

usage_error() {
  printf '%s\n' "${help_message:?}" >&2
  exit 1
}

require_files() {
  local file
  for file; do
    [[ -f $file ]] || die "there is no $file"
  done
}

# read_count FILE: prints the whole number that is all of the file.
read_count() {
  require_files "$1"
  local count
  count=$(tr -d '[:space:]\357\273\277' <"$1")
  [[ $count =~ ^[1-9][0-9]*$ ]] || die "$1 must hold a number above 0"
  echo "$count"
}

# A launcher joins its arguments and has bash run them, adding quotes around any with white space.
# This prints a word that survives that, whatever the text is.
launcher_word() {
  local plain='^[-A-Za-z0-9_+=:.,/]+$' word='' letter i
  if [[ $1 =~ $plain ]]; then
    printf %s "$1"
    return
  fi
  for ((i = 0; i < ${#1}; ++i)); do
    letter=${1:i:1}
    [[ $letter =~ $plain ]] || printf -v letter '\\x%02x' "'$letter"
    word+=$letter
  done
  printf "\$'%s'" "$word"
}

# Whether $cmd is run.pl, by itself or under another launcher such as retry.pl.
runs_here() { [[ " ${cmd:?} " =~ [[:space:]/]run\.pl[[:space:]] ]]; }

declare -A job_logs=() # by the launcher's process id, what the names of its logs start with

# start_jobs COUNT LOG FUNCTION ARGUMENTS...: has $cmd run a function of job.sh, in the background,
# and sets $launcher_pid. With a COUNT, job N logs to LOG.N.log and gets N as a last argument; with
# an empty one, the only job logs to LOG.log.
start_jobs() {
  local count=$1 log=$2 name=JOB launcher=() quoted=() argument
  [[ $log != -* ]] || log=./$log
  read -ra launcher <<<"${cmd:?}"
  command -v "${launcher[0]}" >/dev/null || die "cannot find ${launcher[0]}, given as --cmd"
  for argument in "$internal/job.sh" "${@:3}"; do
    quoted+=("$(launcher_word "$argument")")
  done
  # The launcher replaces the name wherever it occurs, in paths too.
  while [[ "$log ${quoted[*]}" == *$name* ]]; do name+=_; done
  if [[ -n $count ]]; then
    launcher+=("$name=1:$count" "$log.$name.log" "${quoted[@]}" "$name")
  else
    launcher+=("$log.log" "${quoted[@]}")
  fi
  (
    trap - INT QUIT # which bash would have a background command ignore
    exec "${launcher[@]}"
  ) </dev/null &
  launcher_pid=$!
  job_logs[$launcher_pid]=$log
}

# await_jobs PID: waits for a launcher. If it failed, ends the script with the logs' error lines.
await_jobs() {
  local log=${job_logs[$1]} status=0
  wait "$1" || status=$?
  unset "job_logs[$1]"
  ((status != 0)) || return 0
  grep -sHE -m2 '^ERROR|command not found' -- "$log.log" "$log".[0-9]*.log >&2 || true
  die "a job failed; see $log.*log"
}

run_jobs() {
  start_jobs "$@"
  await_jobs "$launcher_pid"
}

# However the script ends, its launchers are told to stop their jobs. Bash's own list also has one
# that was started just as a signal came.
stop_jobs() {
  # shellcheck disable=SC2046
  kill $(jobs -pr) 2>/dev/null || true
  wait
}
trap stop_jobs EXIT
