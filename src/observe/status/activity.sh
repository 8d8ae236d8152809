# shellcheck shell=sh
# Follows machine.sh. Tells how often each component has restarted, and what work is under way. Changes nothing.
version_of "/proc/$(pid_of kubelet)/exe" | emit kubelet-version
{ systemctl show -p NRestarts --value kubelet 2>/dev/null || true; } | emit kubelet-restarts
# A container's log is named after the number of restarts before it.
{ stat -c '%Y %n' /var/log/pods/kube-system_kube-*/kube-*/*.log /var/log/pods/kube-system_etcd-*/etcd/*.log \
  2>/dev/null || true; } | emit container-logs
if [ -f /var/lib/burgee/upgrade.json ]; then emit upgrading </var/lib/burgee/upgrade.json; fi

# The file keeps its last holder's name. A run that starts during this look waits for it, and is not refused.
if [ -s /run/burgee.lock ]; then
  lock_status=0
  flock -n -s -E 75 7 7</run/burgee.lock || lock_status=$?
  if [ "$lock_status" = 75 ]; then emit lock-holder </run/burgee.lock; fi
fi
