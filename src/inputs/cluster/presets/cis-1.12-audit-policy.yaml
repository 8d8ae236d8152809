# From burgee's preset cis-1.12. It records who asked for what, and never a body, since bodies hold secrets.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Probes and heartbeats would push everything else out of the log.
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]
  - level: None
    users: ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: None
    userGroups: ["system:nodes"]
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: Metadata
