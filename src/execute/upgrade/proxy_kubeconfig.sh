# shellcheck shell=sh
# Unless kube-proxy's ConfigMap holds the input `kubeconfig`, gives it and the DaemonSet the inputs of their names.
kube get -n kube-system configmap kube-proxy -o 'jsonpath={.data.kubeconfig\.conf}' >found
if [ "$(digest found)" != "$(digest kubeconfig)" ]; then
  for kind in configmap daemonset; do kube patch -n kube-system "$kind" kube-proxy --patch-file "$kind" >/dev/null; done
fi
