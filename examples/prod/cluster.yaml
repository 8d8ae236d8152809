apiVersion: burgee/v1
kind: Cluster
name: prod
kubernetes: 1.34.3
endpoint: api.example.com:6443
network: {podSubnet: 10.244.0.0/16}
ssh: {user: ops}
presets: [graceful-restart-1]

components:
  kube-apiserver:
    flags:
      # Move pods off a failed node after 10 seconds, not five minutes.
      default-not-ready-toleration-seconds: 10
      default-unreachable-toleration-seconds: 10
      enable-admission-plugins: {$add: [AlwaysPullImages]}
      # The first issuer signs new tokens; kubeadm's own still verifies the old ones.
      service-account-issuer: {$prepend: [https://oidc.example.com]}
      audit-policy-file: {$file: audit-policy.yaml}
      audit-log-path: /var/log/kubernetes/audit.log
      audit-log-maxage: 30
  kube-scheduler:
    config:
      profiles:
        - schedulerName: bin-packing
          pluginConfig:
            - name: NodeResourcesFit
              args: {scoringStrategy: {type: MostAllocated}}
  kubelet:
    config:
      maxPods: 150
      evictionHard: {memory.available: 500Mi}
  kube-proxy:
    config: {mode: nftables}

controlPlane:
  nodes:
    cp1: {address: 192.0.2.11}
    cp2: {address: 192.0.2.12}
    cp3:
      address: 192.0.2.13
      components: {kube-apiserver: {flags: {max-requests-inflight: 200}}}

pools:
  general:
    nodes:
      web1: {address: 192.0.2.21}
      web2: {address: 192.0.2.22}
  gpu:
    labels: {example.com/gpu: "true"}
    taints: ["example.com/gpu=true:NoSchedule"]
    components: {kubelet: {flags: {max-pods: 30}}}
    nodes:
      gpu1: {address: 192.0.2.31}
