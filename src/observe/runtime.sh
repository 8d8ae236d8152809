# shellcheck shell=sh
# Comes before stage.sh. Asks a container runtime about its cgroup driver, which takes no crictl.

# Only containerd 2 has this command, and only it tells the kubelet. `migrate` writes nothing: it prints the config as
# the daemon reads it, which the `dump` of 2.0 does not. The rest of that config may hold passwords.
containerd_driver() {
  daemon=$(systemctl show -p MainPID --value containerd | grep -vx 0) || return 0
  config=$(tr '\0' '\n' <"/proc/$daemon/cmdline" | sed -nE -e 's/^--config=//p' -e '/^(--config|-c)$/{n;p;}')
  "/proc/$daemon/exe" ${config:+--config "$config"} config migrate 2>/dev/null | tr -d " \"'" | {
    cri='[plugins.io.containerd.cri.v1.runtime.containerd' table='' default='' is_runc=false driver=''
    while read -r line; do
      case $line in '['*) table=$line ;; esac
      case $table$line in
      "$cri]default_runtime_name="*) default=${line#*=} ;;
      "$cri.runtimes.$default]runtime_type=io.containerd.runc.v2") is_runc=true ;;
      "$cri.runtimes.$default.options]SystemdCgroup=true") driver=systemd ;;
      "$cri.runtimes.$default.options]"*) driver=${driver:-cgroupfs} ;;
      esac
    done
    if "$is_runc"; then echo "$driver"; fi
  }
}

# CRI-O got this command in the release in which it began to tell the kubelet.
crio_driver() {
  daemon=$(systemctl show -p MainPID --value crio | grep -vx 0) || return 0
  "/proc/$daemon/exe" status config 2>/dev/null | sed -nE 's/^ *cgroup_manager = "(systemd|cgroupfs)"$/\1/p'
}

# SOCKET, which is empty where kubeadm is yet to find one: the driver that this runtime reports, and that of the pods.
emit_cgroup_drivers() {
  case $1 in
  */containerd/containerd.sock) containerd_driver ;;
  */crio.sock) crio_driver ;;
  '') containerd_driver && crio_driver ;;
  esac | emit runtime-driver
  if grep -qs 'kubepods[^/]*\.slice' /proc/[0-9]*/cgroup; then
    fact pods-driver systemd
  elif grep -qs /kubepods/ /proc/[0-9]*/cgroup; then
    fact pods-driver cgroupfs
  fi
}
