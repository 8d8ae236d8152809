mod catalog;
mod kubeadm;
mod score;
