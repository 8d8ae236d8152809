# shellcheck shell=sh
# Comes before every script. The renewal timer's is one, so an edit here makes `plan` show that timer as out of date.
set -eu

die() {
  printf '%s\n' "$*" >&2
  exit 1
}

# kubeadm gives its secrets mode 0600 itself, and leaves the rest to the umask. An old dash does not export a
# variable that is set in front of a function.
kubeadm() (
  umask 022
  export KUBEADM_INIT_DRYRUN_DIR KUBEADM_JOIN_DRYRUN_DIR KUBEADM_UPGRADE_DRYRUN_DIR
  exec kubeadm "$@"
)

# PATH BASE64: makes one of the call's input files.
receive() {
  case $1 in */*) mkdir -p "${1%/*}" ;; esac
  printf %s "$2" | base64 -d >"$1"
}

# KIND [NAME]: prints standard input as one record.
emit() {
  printf '%s\t%s\t%s\n' "$1" "$(base64 -w 0)" "${2-}"
}

# KIND TEXT [NAME]
fact() {
  printf %s "$2" | emit "$1" "${3-}"
}

# PATH: the SHA-256 of a regular file, or "none".
digest() {
  if [ -f "$1" ]; then printf '%.64s\n' "$(sha256sum <"$1")"; else echo none; fi
}

now_ms() {
  echo $(($(date +%s%N) / 1000000))
}

# COMPONENT UID: whether that static pod only runs the same program, as an `etcd-events` does. Its log folder has its
# name, which ends in the node's.
is_namesake() {
  for logs in /var/log/pods/kube-system_kube-controller-manager-*; do
    node=${logs#*_kube-controller-manager-}
    node=${node%_*}
    for pod in /var/log/pods/*-"${node}_$2"; do
      if [ -d "$pod" ] && [ "${pod##*/}" != "kube-system_$1-${node}_$2" ]; then return 0; fi
    done
  done
  return 1
}

# COMPONENT: its process id, if it runs. A static pod's UID has no hyphens, unlike any other pod's.
pid_of() {
  if [ "$1" = kubelet ]; then
    systemctl show -p MainPID --value kubelet | grep -vx 0 || true
    return
  fi
  # Each process that a script starts is dear on a small node, and this runs at every look.
  case $1 in kube-controller-manager) comm=kube-controller ;; *) comm=$1 ;; esac
  found=''
  # shellcheck disable=SC2013 # no path has a space
  for candidate in $(grep -lsx "$comm" /proc/[0-9]*/comm); do
    candidate=${candidate%/comm}
    if uid=$(grep -osE 'pod[0-9a-f]{32}' "$candidate/cgroup") && ! is_namesake "$1" "${uid##*pod}"; then
      found=${candidate#/proc/}
    fi
  done
  [ -z "$found" ] || echo "$found"
}

# PID: when it started, in milliseconds. Fails once it has ended.
started_ms() (
  IFS=' '
  { read -r status <"/proc/$1/stat"; } 2>/dev/null && read -r uptime _ </proc/uptime || exit 1
  # shellcheck disable=SC2086 # the fields that follow the program's name
  set -- ${status##*) }
  echo $(($(now_ms) - (${uptime%.*}${uptime#*.} - ${20}) * 10))
)

# PID NAME: the last value of a flag on a process's command line.
flag_of() {
  tr '\0' '\n' 2>/dev/null <"/proc/$1/cmdline" | sed -n "s/^--$2=//p" | tail -n 1
}

# PID PORT: where a component serves on this node.
url_of() {
  address=$(flag_of "$1" bind-address) port=$(flag_of "$1" secure-port)
  case $address in '' | 0.0.0.0 | ::) address=127.0.0.1 ;; *:*) address="[$address]" ;; esac
  echo "https://$address:${port:-$2}"
}

# kubectl against this node's own API server, whatever state the load balancer is in.
kube() {
  api=$(pid_of kube-apiserver)
  [ -n "$api" ] || {
    echo "kube-apiserver is not running" >&2
    return 1
  }
  kubectl --kubeconfig /etc/kubernetes/admin.conf --server "$(url_of "$api" 6443)" --tls-server-name kubernetes \
    --cache-dir "$BURGEE_TMP/cache" --request-timeout "${KUBE_TIMEOUT:-30s}" "$@"
}

# FILE [OPTION]...: a field that a manifest writes becomes burgee's, whoever had it.
apply_objects() {
  kube apply --server-side --field-manager=burgee --force-conflicts --filename "$@"
}

# The container runtimes that are installed as services.
runtime_units() {
  for runtime in containerd crio; do
    if [ "$(systemctl show -p LoadState --value "$runtime")" = loaded ]; then echo "$runtime"; fi
  done
}

# PID: where that etcd member serves clients on this node. Its certificate is for no wildcard address.
client_url_of() {
  flag_of "$1" listen-client-urls | sed -E 's%,.*%%; s%://(0[.]0[.]0[.]0|[[]::[]]):%://127.0.0.1:%'
}

# etcdctl against this node's own member. It comes from the member's image, because a node has none.
etcdctl() {
  member=$(pid_of etcd)
  [ -n "$member" ] || {
    echo "etcd is not running" >&2
    return 1
  }
  nsenter --target "$member" --mount etcdctl --endpoints "$(client_url_of "$member")" \
    --cacert "$(flag_of "$member" trusted-ca-file)" \
    --cert "$(flag_of "$member" peer-cert-file)" --key "$(flag_of "$member" peer-key-file)" "$@"
}

# URL PATH: kubectl stands in for curl, which a node may lack. It prompts unless given a user name.
fetch() {
  kubectl --kubeconfig /dev/null --server "$1" --insecure-skip-tls-verify --username none --password none \
    --cache-dir "$BURGEE_TMP/cache" --request-timeout 3s get --raw "$2"
}

# COMPONENT PID: asks the process itself, because its mirror pod stays Ready long after it has died.
check_health() {
  case $1 in
  kube-apiserver) (KUBE_TIMEOUT=3s && kube get --raw /readyz) ;;
  kube-controller-manager) fetch "$(url_of "$2" 10257)" /healthz ;;
  kube-scheduler) fetch "$(url_of "$2" 10259)" /healthz ;;
  etcd)
    metrics=$(flag_of "$2" listen-metrics-urls | tr , '\n' | grep -m 1 '^http://') || return 0
    fetch "$metrics" '/health?exclude=NOSPACE'
    ;;
  esac
}

# COMPONENT: emits its start time and command line, and what is wrong with it, if it runs.
emit_process() {
  pid=$(pid_of "$1")
  [ -n "$pid" ] && started=$(started_ms "$pid") || return 0
  fact started "$started" "$1"
  { cat "/proc/$pid/cmdline" 2>/dev/null || true; } | emit cmdline "$1"
  said=$(check_health "$1" "$pid" 2>&1) || fact unhealthy "$said" "$1"
}

