# shellcheck shell=sh
# MANIFEST ASIDE: stops the control plane, so that not even a reboot starts etcd again.
#
# A kubelet that has not reached the API since it started ends no pod whose manifest is gone, so it is not asked to.
systemctl stop kubelet
if [ -e "$1" ]; then
  mv -fT "$1" "$2"
  sync "${1%/*}"
fi

# An API server that ended gracefully would first wait for its etcd. etcd's own data is safe at any moment.
for component in kube-controller-manager kube-scheduler kube-apiserver etcd; do
  pid=$(pid_of "$component")
  [ -n "$pid" ] || continue
  kill -9 "$pid" || true
  seconds=0
  while [ -d "/proc/$pid" ]; do
    [ "$seconds" -lt 30 ] || die "$component does not stop"
    seconds=$((seconds + 1))
    sleep 1
  done
done
