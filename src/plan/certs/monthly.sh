# shellcheck shell=sh disable=SC2034 # kube reads KUBE_TIMEOUT
# FOLDER: renews this node's certificates and restarts its control plane, if the cluster can spare it.
folder=$1
lease=burgee-renewal
[ -n "$(pid_of kubelet)" ] || die "the kubelet is not running; nothing was renewed"
said=$BURGEE_TMP/said
has_turn=false
finish() {
  if "$has_turn"; then kube delete -n kube-system lease "$lease" >/dev/null || true; fi
  rm -rf "$BURGEE_TMP"
}
trap finish EXIT
trap 'exit 1' INT TERM

# SECONDS COMMAND...
within() {
  end=$(($(date +%s) + $1))
  shift
  until "$@" >"$said" 2>&1; do
    [ "$(date +%s)" -lt "$end" ] || return 1
    sleep 1
  done
}

# COMPONENT [OLD PID]
is_healthy() {
  now=$(pid_of "$1")
  [ -n "$now" ] && [ "$now" != "${2-}" ] && check_health "$1" "$now"
}

# Timers that were missed while the machines were off all fire at once, so a Lease gives each node its turn.
take_turn() {
  since=$(kube get -n kube-system lease "$lease" --ignore-not-found -o 'jsonpath={.metadata.creationTimestamp}') || return
  if [ -n "$since" ] && [ $(($(date +%s) - $(date -d "$since" +%s))) -gt 2400 ]; then
    kube delete -n kube-system lease "$lease"
  fi
  printf '{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "%s"}}' "$lease" |
    kube create -n kube-system --validate=false -f -
}

is_whole() (
  KUBE_TIMEOUT=5s
  nodes=$(kube get nodes -l node-role.kubernetes.io/control-plane -o 'jsonpath={.items[*].metadata.name}') || exit
  for node in $nodes; do
    address=$(kube get -n kube-system pod "kube-apiserver-$node" \
      -o 'jsonpath={.metadata.annotations.kubeadm\.kubernetes\.io/kube-apiserver\.advertise-address\.endpoint}') ||
      die "the API server on $node is not there"
    kube --server "https://$address" get --raw /readyz >/dev/null || die "the API server on $node is not ready"
  done
  [ -z "$(pid_of etcd)" ] || etcdctl endpoint health --cluster || die "a member of etcd is not healthy"
)

# COMPONENT: stops it as the kubelet would, and waits for the one that the kubelet starts.
restart() {
  old=$(pid_of "$1")
  [ -z "$old" ] || kill "$old" || true
  [ -z "$old" ] || within 30 test ! -e "/proc/$old" || kill -9 "$old" || true
  within 600 is_healthy "$1" "$old" || die "$1 has not come back: $(tail -n 1 "$said")"
  echo "restarted $1"
}

exec 9>>/run/burgee.lock
flock -w 3600 9 || die "burgee has been at work on this node for an hour; nothing was renewed"
printf 'the renewal timer, since %s\n' "$(date -u '+%F %T UTC')" >/run/burgee.lock
[ ! -d /var/lib/burgee/pending ] || die "a change is pending on this node; nothing was renewed"
within 600 is_healthy kube-apiserver || die "this node's API server is not ready; nothing was renewed"
within 3600 take_turn || die "another node is still renewing; nothing was renewed"
has_turn=true
within 20 is_whole || die "$(tail -n 1 "$said"); nothing was renewed"

before=$(digest "$folder/apiserver.crt")
kubeadm certs renew all --cert-dir "$folder"
[ "$(digest "$folder/apiserver.crt")" != "$before" ] || die "kubeadm has not renewed $folder/apiserver.crt"
# etcd reads its files at each handshake, so its quorum need not be put at stake with nobody watching.
for component in kube-apiserver kube-controller-manager kube-scheduler; do restart "$component"; done
