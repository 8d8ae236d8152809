# shellcheck shell=sh
# MANIFEST ASIDE DATA: undoes stop.sh. With no manifest at all, that is left to kubeadm.
[ -s "$3/member/snap/db" ] || die "there is no data in $3, and etcd would found an empty cluster"
if [ -e "$2" ]; then
  mv -fT "$2" "$1"
  sync "${1%/*}"
  restart_kubelet /dev/null
elif [ -e "$1" ] && [ -z "$(pid_of kubelet)" ]; then
  restart_kubelet /dev/null
fi
