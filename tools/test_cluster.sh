#!/usr/bin/env bash
# Starts and stops a cluster of one machine, with Debian's Slurm or Grid Engine, for the tests.
# It needs root. Its files are in DIR, and its daemons in a network namespace that has only a
# loopback interface, so they can neither be reached from outside nor meet a real cluster.
#
# Usage: tools/test_cluster.sh start slurm|gridengine DIR
#        DIR/enter COMMAND...     runs a command that can use sbatch or qsub
#        tools/test_cluster.sh stop DIR
set -euo pipefail

tools=$(dirname "$(realpath "$0")")
slots=8 # whatever the machine has

# wait_until COMMAND...
wait_until() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    timeout 15 "$@" &>/dev/null && return
    sleep 0.2
  done
  echo "$0: gave up waiting for '$*'; the logs are in $dir" >&2
  return 1
}

# daemon NAME COMMAND...: the command must stay in the foreground.
daemon() {
  setsid "${@:2}" </dev/null &>"$dir/$1.log" &
  echo $! >>"$dir/daemons"
}

# make_namespace VARIABLE=VALUE...: also writes DIR/enter, which sets those.
make_namespace() {
  # The resolver finds no address at all on a machine that has only 127.0.0.1.
  daemon namespace unshare --mount --net --uts bash -ec 'ip link set lo up
    ip address add 127.0.0.2/8 dev lo; hostname localhost; echo ready; exec sleep infinity'
  wait_until grep -q ready "$dir/namespace.log"
  cat >"$dir/enter" <<EOF
#!/usr/bin/env bash
PATH=$dir/bin:\$PATH exec nsenter --target $(head -n1 "$dir/daemons") --mount --net --uts \\
  env --chdir "\$PWD" $* "\$@"
EOF
  chmod +x "$dir/enter"
}

start_slurm() {
  "$tools/install_packages.sh" slurm
  mkdir "$dir/state" "$dir/spool"
  cat >"$dir/slurm.conf" <<EOF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
KillWait=5
MessageTimeout=30
MailProg=/bin/true
NodeName=localhost CPUs=$slots RealMemory=64000
PartitionName=shared Nodes=localhost Default=YES
EOF
  make_namespace SLURM_CONF="$dir/slurm.conf"
  mungekey --create --keyfile "$dir/munge.key"
  daemon munged munged --foreground --force --key-file "$dir/munge.key" \
    --socket "$dir/munge.socket" --pid-file "$dir/munged.pid" --seed-file "$dir/munge.seed"
  wait_until test -S "$dir/munge.socket"
  daemon slurmctld "$dir/enter" slurmctld -D
  daemon slurmd "$dir/enter" slurmd -D
  wait_until "$dir/enter" bash -c 'sinfo --noheader --format=%t | grep -x idle'
}

# The packages are unpacked, since installing them would bring in a mail server.
unpack_gridengine() {
  "$tools/install_packages.sh" gridengine
  apt-get -qq update || true # one unreachable source fails it, but need not hold these
  (cd "$dir" && apt-get -qq -o APT::Sandbox::User=root -o Acquire::Retries=3 download \
    gridengine-{common,client,exec,master})
  for package in "$dir"/*.deb; do dpkg-deb --extract "$package" "$dir/debian"; done
  mkdir -p "$dir"/{default/common,spool/{qmaster/job_scripts,execd}}
  ln -s debian/usr/lib/gridengine "$dir/bin"
}

# amend NAME VALUE...: replaces those settings in the Grid Engine file on standard input.
amend() {
  local edits=()
  while (($# > 0)); do
    edits+=(-e "s|^$1[[:space:]].*|$1 $2|")
    shift 2
  done
  sed "${edits[@]}"
}

start_gridengine() {
  unpack_gridengine
  local share=$dir/debian/usr/share/gridengine enter=$dir/enter
  make_namespace SGE_ROOT="$dir" SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445 \
    LD_LIBRARY_PATH=/usr/lib/gridengine
  echo localhost >"$dir/default/common/act_qmaster"
  # Debian's build looks for its libraries only there. The mount is the namespace's own.
  mkdir -p /usr/lib/gridengine
  "$enter" mount --bind "$dir/bin" /usr/lib/gridengine
  amend admin_user none spooling_params "$dir/spool" binary_path "$dir/bin" \
    qmaster_spool_dir "$dir/spool/qmaster" <"$share/default-bootstrap" \
    >"$dir/default/common/bootstrap"
  amend execd_spool_dir "$dir/spool/execd" mailer /bin/true min_uid 0 min_gid 0 login_shells none \
    load_report_time 00:00:02 <"$share/default-configuration" >"$dir/configuration"
  "$enter" spoolinit berkeleydb libspoolb "$dir/spool" init
  "$enter" spooldefaults.bin configuration "$dir/configuration"
  "$enter" spooldefaults.bin complexes "$share/util/resources/centry"
  "$enter" spooldefaults.bin usersets "$share/util/resources/usersets"
  "$enter" spooldefaults.bin managers root
  daemon qmaster "$enter" env SGE_ND=1 sge_qmaster
  wait_until "$enter" qconf -sh
  daemon execd "$enter" env SGE_ND=1 sge_execd

  "$enter" qconf -ssconf | amend schedule_interval 0:0:1 flush_submit_sec 1 >"$dir/scheduler"
  { "$enter" qconf -sc && echo "ram_free ram_free MEMORY <= YES YES 0 0"; } >"$dir/complexes"
  "$enter" qconf -sq | amend qname all.q hostlist localhost slots $slots load_thresholds NONE \
    pe_list smp complex_values ram_free=64G >"$dir/queue"
  "$enter" qconf -as localhost -Msconf "$dir/scheduler"
  "$enter" qconf -Mc "$dir/complexes"
  "$enter" qconf -Ap "$share/util/resources/pe/smp"
  "$enter" qconf -Aq "$dir/queue"
  wait_until "$enter" bash -c 'qhost | grep "^localhost *lx"'
}

stop() {
  [[ -f $dir/daemons ]] || return 0
  # A job whose daemons go first would stay, and wait for them.
  if [[ -f $dir/slurm.conf ]]; then
    timeout 30 "$dir/enter" scancel --partition shared || true
    wait_until "$dir/enter" bash -c '! squeue --noheader | grep -q .' || true
  elif [[ -f $dir/queue ]]; then
    timeout 30 "$dir/enter" qdel -u '*' &>/dev/null || true
    wait_until "$dir/enter" bash -c '! qstat -u "*" | grep -q .' || true
  fi
  # They have nothing worth saving, and Grid Engine's master would take long over it. Any of them may
  # have ended already.
  for process in $(tac "$dir/daemons"); do kill -KILL "$process" 2>/dev/null || true; done
  rm "$dir/daemons"
}

case ${1-}/$#/${2-} in
  start/3/slurm | start/3/gridengine)
    dir=$(realpath -m "$3")
    if [[ ! $dir =~ ^[-/.[:alnum:]_]+$ ]]; then
      echo "$0: the schedulers need a path without spaces or punctuation" >&2
      exit 1
    fi
    mkdir "$dir"
    trap stop EXIT
    "start_$2"
    trap - EXIT
    ;;
  stop/2/*)
    dir=$(realpath "$2")
    stop
    ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 1
    ;;
esac
