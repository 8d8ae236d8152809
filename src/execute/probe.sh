# shellcheck shell=sh
# COMPONENT: one look at a component, and at its attempts to start.
emit_process "$1"
fact now "$(now_ms)"
if [ "$1" = kubelet ]; then
  systemctl show -p SubState --value kubelet | emit state
else
  for log in /var/log/pods/kube-system_"$1"-*/"$1"/*.log; do
    if [ -e "$log" ]; then fact attempt '' "$log"; fi
  done
fi
