# An API server that is told to stop first reports that it is not ready, so that the load balancer
# moves on, and then ends its watches instead of waiting on them until it is killed.
components:
  kube-apiserver:
    flags:
      shutdown-delay-duration: 4s
      shutdown-watch-termination-grace-period: 1s
