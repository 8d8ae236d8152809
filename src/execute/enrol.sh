# shellcheck shell=sh
# ARG...: runs `kubeadm init` or `join`. The note goes in the same breath, so a lost link cannot leave it behind.
systemctl enable kubelet 2>/dev/null || true
# kubeadm flushes nothing. A new etcd member that lost its files to a power cut could take the quorum with it.
: >running
while [ -e running ]; do sleep 1 && sync; done >/dev/null 2>&1 &
status=0
kubeadm "$@" >said 2>&1 || status=$?
rm running
wait
sync
[ "$status" = 0 ] ||
  die "$(grep -E '^error|^[[:space:]]*\[ERROR|^[^[[:space:]].*(fail|invalid)' said | tail -n 6 | grep . || tail -n 6 said)"
rm /var/lib/burgee/joining.json
sync /var/lib/burgee
fact now "$(now_ms)"
