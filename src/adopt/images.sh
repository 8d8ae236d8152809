# shellcheck shell=sh
# VERSION: the images that this node's kubeadm picks by itself. With a version given, it asks no server.
kubeadm config images list --kubernetes-version "v$1" 2>/dev/null | emit images
