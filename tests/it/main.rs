mod aks;
mod catalog;
mod cluster_file;
mod codes;
mod fleet;
mod kubeadm;
mod score;
mod support;
