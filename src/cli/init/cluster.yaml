# yaml-language-server: $schema=./burgee.schema.json
apiVersion: burgee/v1
kind: Cluster
name: example
kubernetes: 1.35.6
presets: [graceful-restart-1] # add slow-hardware-1 for a Raspberry Pi

# The address of the API's load balancer. Set it now if there will ever be a second control-plane node.
# endpoint: api.example.com:6443

network:
  podSubnet: 10.244.0.0/16

# Nodes are not Ready until they have a pod network. Name its manifest here.
# addons: [network.yaml]

# Installs containerd and Kubernetes on Debian and Ubuntu. `burgee init --prepare-script` writes it.
# From Kubernetes 1.36 it needs a repository with containerd 2.2 or later, which Debian 13 lacks.
# hooks: {prepare: prepare-debian.sh}

# burgee runs your ssh. The user is root, or may use sudo.
# ssh: {user: ops}

# This block also fits on controlPlane, on a pool and on a node. The narrowest one wins.
# components: {kubelet: {config: {maxPods: 150}}}

# A node's key is its name in `kubectl get nodes`.
controlPlane:
  nodes:
    cp1: {address: 192.0.2.11}
pools:
  workers:
    nodes:
      w1: {address: 192.0.2.21}
