mod catalog;
mod kubeadm;
mod score;
mod cluster_file;
mod codes;
mod kubeadm;
mod support;
