# shellcheck shell=sh
# [FLAG]...: the versions of a node's binaries, how far its upgrade has come, and which flags the kubelet on disk refuses.
{ kubeadm version -o short 2>/dev/null || true; } | emit kubeadm

kubelet=$(kubelet_path)
version_of "$kubelet" | emit kubelet
version_of "/proc/$(pid_of kubelet)/exe" | emit running

# kubeadm outlives the connection of a run that was cut off.
grep -lsx kubeadm /proc/[0-9]*/comm | cut -d / -f 3 | while read -r pid; do
  if grep -qsxz upgrade "/proc/$pid/cmdline"; then fact busy yes; fi
done

if [ "$(stat -f -c %T /sys/fs/cgroup 2>/dev/null)" = tmpfs ]; then fact cgroup-v1 yes; fi
if [ -e /run/systemd/resolve/resolv.conf ]; then fact resolved yes; fi
if command -v crictl >/dev/null; then fact crictl yes; fi
if kubectl=$(command -v kubectl) && [ ! -s "$kubectl" ]; then fact empty-kubectl yes; fi
{ sed -n 's/^ *server: *//p' /etc/kubernetes/kubelet.conf 2>/dev/null || true; } | emit kubelet-server
if [ -f /var/lib/burgee/upgrade.json ]; then emit record </var/lib/burgee/upgrade.json; fi

# Flags are parsed before --help is acted on, and nothing is started.
for flag; do
  if ! "$kubelet" "$flag" --help >said 2>&1 && grep -qE 'unknown flag|invalid argument' said; then
    fact refused '' "${flag%%=*}"
  fi
done
