# shellcheck shell=sh
# Reads kubeadm's and burgee's objects and the Nodes, without the image lists that make up most of a Node.
kube get -n kube-system --ignore-not-found -o json --show-managed-fields deployment/coredns service/kube-dns \
  configmap/kubeadm-config configmap/kubelet-config configmap/kube-proxy configmap/burgee-addons \
  daemonset/kube-proxy >answer
emit objects <answer
tab='{"\t"}'
kube get nodes -o "jsonpath={range .items[*]}{.metadata}$tab{.spec}$tab{.status.addresses}$tab{.status.nodeInfo}$tab\
{.status.conditions[?(@.type==\"Ready\")].status}{\"\\n\"}{end}" >answer
emit nodes <answer
