# What kubeadm and the components do not already do of the CIS Kubernetes Benchmark 1.12.
# The numbers of the controls are in src/explain/controls.rs.
components:
  kube-apiserver:
    flags:
      enable-admission-plugins: {$add: [DenyServiceExternalIPs]}
      profiling: false
      audit-policy-file: {$file: cis-1.12-audit-policy.yaml}
      audit-log-path: /var/log/kubernetes/audit.log
      audit-log-maxage: 30
      audit-log-maxbackup: 10
      audit-log-maxsize: 100
      # HTTP/2 needs one of the first two. Go does not let the suites of TLS 1.3 be chosen.
      tls-cipher-suites: &ciphers
        - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
        - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
        - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
        - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
        - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
        - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305
      service-account-extend-token-expiration: false
  kube-controller-manager:
    flags:
      terminated-pod-gc-threshold: 1000
      profiling: false
  kube-scheduler:
    flags:
      profiling: false
  kubelet:
    config:
      tlsCipherSuites: *ciphers
      podPidsLimit: 16384
      seccompDefault: true
