mod kubeadm;
mod score;
