apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
networking: {podSubnet: 10.244.0.0/16, kubeProxyMode: nftables}
featureGates: {InPlacePodVerticalScaling: true}
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiServer:
    extraArgs: {event-ttl: 2h}
kubeadmConfigPatchesJSON6902:
- group: kubeadm.k8s.io
  version: v1beta3
  kind: ClusterConfiguration
  patch: |
    - {op: add, path: /apiServer/certSANs/-, value: api.example.com}
nodes:
- {role: control-plane, image: "kindest/node:v1.34.3"}
- {role: worker, image: "kindest/node:v1.34.3", labels: {team: a}}
