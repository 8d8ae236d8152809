mod kubeadm;
