# shellcheck shell=bash disable=SC2154 # `lab` sources this file, and sets the variables
# Builds the Debian that every node boots. The load balancer, the registry and the package repository run from it too.

build_base() {
  local unit host
  rm -rf "$base"
  logged mmdebstrap --variant=minbase --include="systemd systemd-sysv udev dbus openssh-server sudo
    containerd runc containernetworking-plugins iptables nftables ipset conntrack iproute2 procps kmod ethtool socat curl
    ca-certificates haproxy docker-registry busybox-static catatonit" trixie "$base" "$(mirror)"
  rm -rf "$base"/etc/{ssh/ssh_host_*,machine-id,hostname,resolv.conf,systemd/system/timers.*,apt/sources.list.d/*}
  for unit in {haproxy,docker-registry}.service getty.target; do ln -sf /dev/null "$base/etc/systemd/system/$unit"; done
  chroot "$base" useradd -m -s /bin/bash ops
  rm -f "$home"/id_ed25519*; ssh-keygen -q -t ed25519 -N '' -C lab -f "$home/id_ed25519"
  ssh-keygen -q -t ed25519 -N '' -C node -f "$base/etc/ssh/ssh_host_ed25519_key"
  put "$base/etc/ssh/lab_key.pub" <"$home/id_ed25519.pub"
  put "$base/etc/sudoers.d/ops" 440 <<<'ops ALL=(ALL) NOPASSWD: ALL'
  put "$base/etc/ssh/sshd_config.d/lab.conf" <<<$'AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab_key.pub
PasswordAuthentication no\nPerSourcePenalties no'
  put "$base/etc/sysctl.d/k8s.conf" <<<$'net.ipv4.ip_forward=1\nnet.bridge.bridge-nf-call-iptables=1'
  put "$base/etc/resolv.conf" <<<"nameserver $net.1"
  put "$base/etc/machine-id" </dev/null
  put "$base/etc/apt/sources.list" <<<"deb [trusted=yes] $site/debian ./"
  for host in registry.k8s.io lab.invalid; do
    put "$base/etc/containerd/certs.d/$host/hosts.toml" <<END
server = "http://$net.1:5000"
[host."http://$net.1:5000"]
END
  done
  # A node learns its number and its peers from the kernel's command line. The kubelet insists on a clock speed.
  put "$base/usr/local/sbin/lab-identity" 755 <<END
#!/bin/sh -e
sed '/^processor/a cpu MHz\t\t: 2000.000' /proc/cpuinfo >/run/cpuinfo; mount --bind /run/cpuinfo /proc/cpuinfo
ip link set lo up; ip link set vec0 name eth0 up
ip address add $net.1\$lab_node/24 dev eth0; ip route add default via $net.1
{ echo 127.0.0.1 localhost; echo "\$lab_nodes" | tr , '\n' | awk '{print "$net.1" NR, \$0}'; } >/etc/hosts
mkdir -p /etc/cni/net.d /etc/kubernetes/manifests
echo '{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.'"\$lab_node"'.0/24"}}]}' >/etc/cni/net.d/10-lab.conflist
END
  put "$base/etc/systemd/system/lab-identity.service" <<'END'
[Unit]
Before=ssh.service containerd.service
[Service]
Type=oneshot
PassEnvironment=lab_node lab_nodes
ExecStart=/usr/local/sbin/lab-identity
[Install]
WantedBy=multi-user.target
END
  put "$base/etc/containerd/config.toml" <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.k8s.io/pause:3.10"
  registry.config_path = "/etc/containerd/certs.d"
  cni.bin_dir = "/usr/lib/cni"
  containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
  containerd.runtimes.runc.options.SystemdCgroup = true
END
  put "$base/etc/haproxy/haproxy.cfg" <<END
listen api
  bind $net.1:6443
  timeout connect 1s
  timeout check 5s
  timeout client 1h
  timeout server 1h
  option redispatch 1
  option httpchk GET /readyz
  http-check expect status 200,401
  default-server check check-ssl verify none inter 1s fall 3 rise 1 on-marked-down shutdown-sessions
$(for i in {1..9}; do echo "  server node$i $net.1$i:6443"; done)
END
  put "$base/etc/docker/registry/config.yml" <<END
version: 0.1
log: {level: warn}
http: {addr: "$net.1:5000", secret: lab}
storage:
  filesystem: {rootdirectory: /srv/registry}
  maintenance: {uploadpurging: {enabled: false}, readonly: {enabled: true}}
END
  logged chroot "$base" systemctl enable lab-identity
}
