#cloud-config
write_files:
- path: /run/kubeadm.yaml
  content: |
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: InitConfiguration
    localAPIEndpoint: {advertiseAddress: NODE_IP}
    patches: {directory: /run/patches}
    ---
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    kubernetesVersion: v1.34.3
    apiServer:
      extraArgs:
      - {name: token-auth-file, value: /etc/kubernetes/pki/tokens.csv}
- path: /run/kubeadm.yaml
  append: true
  defer: true
  content: "clusterName: demo\n"
- path: /etc/kubernetes/pki/tokens.csv
  encoding: b64
  content: c2FtcGxlLGFkbWluLDEK
- path: /run/patches/etcd.yaml
  encoding: gz+b64
  content: H4sIAAAAAAAAA8tNLUlMSSxJtFKozklMSs0pBjKAnKTaWi4AOlvh+xsAAAA=
runcmd:
- sed -i "s/NODE_IP/$(hostname -i)/" /run/kubeadm.yaml
