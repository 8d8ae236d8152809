# For a Raspberry Pi and the like: a component that is only slow is neither killed nor given up on.
rollout: {timeout: 15m, drainTimeout: 20m}
kubeadm:
  init:
    timeouts: &timeouts
      controlPlaneComponentHealthCheck: 12m
      discovery: 15m
      etcdAPICall: 6m
      kubeletHealthCheck: 12m
      kubernetesAPICall: 3m
      tlsBootstrap: 15m
      upgradeManifests: 15m
  join: {timeouts: *timeouts}
  upgrade: {timeouts: *timeouts}
components:
  kube-apiserver:
    patches:
      - spec:
          containers:
            - name: kube-apiserver
              startupProbe: &startup {failureThreshold: 72, timeoutSeconds: 45}
              livenessProbe: &liveness {failureThreshold: 24, timeoutSeconds: 45}
              readinessProbe: {timeoutSeconds: 45}
  kube-controller-manager:
    patches:
      - spec: {containers: [{name: kube-controller-manager, startupProbe: *startup, livenessProbe: *liveness}]}
  kube-scheduler:
    patches:
      - spec: {containers: [{name: kube-scheduler, startupProbe: *startup, livenessProbe: *liveness}]}
  etcd:
    patches:
      - spec: {containers: [{name: etcd, startupProbe: *startup, livenessProbe: *liveness}]}
