# shellcheck shell=sh
# Gives the binding that lets anyone read cluster-info the input `patch`, or deletes it if there is none.
set -- -n kube-public rolebinding kubeadm:bootstrap-signer-clusterinfo
if [ -f patch ]; then kube patch "$@" --type merge --patch-file patch; else kube delete "$@" --ignore-not-found; fi >/dev/null
