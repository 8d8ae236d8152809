# shellcheck shell=sh
# ARG...: runs kubeadm, which may name the input kubeadm.yaml. What it prints on success can hold secrets, and is dropped.
status=0
kubeadm "$@" >said 2>&1 || status=$?
# A backup that appears from now on is not this kubeadm's, and must never be pruned.
if [ "$1" = upgrade ] && [ -d /var/lib/burgee/before-kubeadm ]; then
  { ls /etc/kubernetes/tmp 2>/dev/null || true; } >/var/lib/burgee/before-kubeadm/later
fi
[ "$status" = 0 ] || die "$(grep -vE '^[IW][0-9]{4} |^To see the stack|^[[:space:]]*$' said | tail -n 12)"
fact now "$(now_ms)"
