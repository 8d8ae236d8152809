# shellcheck shell=sh
# PKI: puts what kubeadm has written on disk, after which the copies from before it are of no more use.
claim_backups
flush "$1" /etc/kubernetes /etc/kubernetes/manifests /var/lib/kubelet
drop_saved
