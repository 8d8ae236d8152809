apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.33.4
apiServer:
  extraArgs:
    - name: default-not-ready-toleration-seconds
      value: "300"
    # Added later, to fail over sooner. `kubeadm config validate` passes this file.
    - name: default-not-ready-toleration-seconds
      value: "10"
