# shellcheck shell=sh
# What the node's kubeadm says of its kernel and cgroups, given node.yaml. `kubeadm upgrade` makes the same check, but
# has no way to make it alone.
mkdir out
KUBEADM_INIT_DRYRUN_DIR=$PWD/out kubeadm init phase preflight --config node.yaml --dry-run >said 2>&1 || true
sed -n 's/^[[:space:]]*\[ERROR SystemVerification\]: //p' said | emit complaints
