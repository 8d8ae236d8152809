# shellcheck shell=sh
# Makes the binding by which API servers may call the kubelets, as a newer `kubeadm init` does, unless it is there.
name=kubeadm:apiserver-kubelet-client
found=$(kube get clusterrolebinding "$name" --ignore-not-found -o name)
[ -n "$found" ] ||
  kube create clusterrolebinding "$name" --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client >said
