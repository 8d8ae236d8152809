# shellcheck shell=sh
# Asks this node's etcd member about itself, which takes neither a quorum nor an API server. Changes nothing.
member=$(pid_of etcd)
[ -n "$member" ] || die "etcd is not running"
emit cmdline <"/proc/$member/cmdline"
{ grep -z '^ETCD_QUOTA_BACKEND_BYTES=' "/proc/$member/environ" 2>/dev/null || true; } | emit environment
data=$(flag_of "$member" data-dir)
# shellcheck disable=SC2004 # it holds a product, which dash would not work out
if blocks=$(stat -f -c '%a * %S' "/proc/$member/root$data/" 2>/dev/null); then fact free "$(($blocks))"; fi

status=$(etcdctl endpoint status --write-out json --dial-timeout 5s --command-timeout 15s 2>said) ||
  die "$(tail -n 1 said)"
fact status "$status"
# Only a quorum gives the list, and a member without a leader would wait for one in vain.
case $status in
*'"leader":'[1-9]*)
  if etcdctl member list --write-out json --dial-timeout 5s --command-timeout 15s >answer 2>said; then
    emit members <answer
  fi
  ;;
esac
