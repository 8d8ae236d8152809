# shellcheck shell=sh
# Reads the objects that only `kubeadm upgrade` judges or replaces.
kube get -n kube-system configmap coredns --ignore-not-found -o json >answer
emit corefile <answer
kube get -n kube-system deployments --selector k8s-app=kube-dns \
  -o 'jsonpath={range .items[*]}{.spec.template.spec.containers[0].image}{"\n"}{end}' >answer
emit dns-images <answer
kube get -n kube-public rolebinding kubeadm:bootstrap-signer-clusterinfo --ignore-not-found -o 'jsonpath={.subjects}' >answer
emit readers <answer
