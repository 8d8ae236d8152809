# shellcheck shell=sh
# SINCE: has the kubelet start etcd from the manifest that was written then, in milliseconds.
#
# A running kubelet first replaces the mirror pod, through an API server that hangs for want of that very etcd. One
# that has just started, and cannot reach the API, leaves that for later. A paused API server also does not back off
# from its etcd, so it serves again as soon as the new one does.
hold_pending

has_new_log() {
  for log in /var/log/pods/kube-system_etcd-*/etcd/*.log; do
    case $earlier in *"$log"*) ;; *) if [ -e "$log" ]; then return 0; fi ;; esac
  done
  return 1
}

earlier=$(echo /var/log/pods/kube-system_etcd-*/etcd/*.log)
old=$(pid_of etcd)
if [ -n "$old" ] && started=$(started_ms "$old") && [ "$started" -lt "$1" ]; then
  timeout 35 tail --pid "$old" -s 0.2 -f /dev/null || true
fi
# Either the kubelet has needed no help, or a new one would find the ports taken.
[ -z "$(pid_of etcd)" ] || exit 0

systemctl daemon-reload
systemctl reset-failed kubelet 2>/dev/null || true
paused=$(pid_of kube-apiserver)
if [ -n "$paused" ]; then
  trap 'kill -CONT "$paused" 2>/dev/null || true' EXIT
  trap 'exit 1' HUP INT PIPE TERM
  kill -STOP "$paused" || true
fi
systemctl restart kubelet
# A log also shows an etcd that has crashed at once. The process is looked for too, since logs can be kept elsewhere.
for second in $(seq 75); do
  if has_new_log || { [ $((second % 5)) = 0 ] && [ -n "$(pid_of etcd)" ]; }; then break; fi
  sleep 1
done
hold_pending
