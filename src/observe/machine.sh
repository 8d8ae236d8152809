# shellcheck shell=sh disable=SC2094 # emit is given a name, and writes no file
# Reads what a node runs and the files that it runs from. Changes nothing, and prints no key.
# A proxy's URL and a registry's hosts.toml may hold a password, which the caller must not show.
NL='
'
IFS=$NL

emit_file() {
  [ -f "$1" ] || return 0
  fact stat "$(stat -L -c '%a %Y' "$1") $(digest "$1")" "$1"
  if [ "${2-}" != unread ] && [ "$(stat -L -c %s "$1")" -le 1048576 ]; then emit content "$1" <"$1"; fi
}

# NAME: the paths given to a kubelet flag, by the running process or by the unit.
kubelet_paths() {
  grep -oE -e "--$1[= ]+/[^ \"'\\\\]+" launch | sed 's/^[^/]*//' | sort -u
}

# FIELD: the paths that the kubelet's config files give to a field.
config_paths() {
  sed -nE "s|^(.*[ {,\"])?$1\"?: *[\"']?(/[^ \"',}]*).*|\\2|p" configs | tr -d '\r' | sort -u
}

fact now "$(now_ms)"
uname -n | emit hostname
{ cat /etc/ssh/ssh_host_*_key /etc/machine-id 2>/dev/null || true; } | sha256sum | emit salt
{ kubeadm version -o short 2>/dev/null || true; } | emit kubeadm
{ command -v kubectl || true; } | emit kubectl

for component in kubelet kube-apiserver kube-controller-manager kube-scheduler etcd; do
  emit_process "$component"
done
{ grep -lsx kube-proxy /proc/[0-9]*/comm || true; } | while read -r comm; do
  process=${comm%/comm}
  started_ms "${process#/proc/}" || true
done | emit proxy-started
grep -hosE 'pod[0-9a-f_-]{32,36}' /proc/[0-9]*/cgroup | tr _ - | sort -u | wc -l | emit pods

kubelet=$(pid_of kubelet)
# A package may have brought another kubelet, which the next restart would start. A wrapper is never run.
on_disk=$(kubelet_path)
if [ -n "$kubelet" ] && [ "${on_disk##*/}" = kubelet ] && [ "$(head -c 2 "$on_disk" 2>/dev/null)" != '#!' ] &&
  [ "$(stat -L -c %d:%i "$on_disk" "/proc/$kubelet/exe" 2>/dev/null | uniq | wc -l)" = 2 ]; then
  version_of "/proc/$kubelet/exe" | emit running-kubelet
  version_of "$on_disk" | emit waiting-kubelet
fi

# The unit is read from disk, not from systemd, which may not have loaded the latest edit.
{ [ -z "$kubelet" ] || tr '\0' ' ' <"/proc/$kubelet/cmdline" || true; } >launch
echo >>launch
for unit in "$(systemctl show -p FragmentPath --value kubelet)" \
  /usr/lib/systemd/system/kubelet.service.d/*.conf /usr/local/lib/systemd/system/kubelet.service.d/*.conf \
  /run/systemd/system/kubelet.service.d/*.conf /etc/systemd/system/kubelet.service.d/*.conf; do
  [ -e "$unit" ] || continue
  fact unit '' "$unit"
  emit_file "$unit"
  { cat "$unit" && echo; } >>launch
done
environments=$(sed -n 's/^ *EnvironmentFile *= *-\{0,1\}//p' launch | sed 's/[[:space:]]*$//' | sort -u)
for file in $environments; do
  emit_file "$file"
  if [ -f "$file" ]; then { cat "$file" && echo; } >>launch; fi
done

: >configs
config_files=$(kubelet_paths config && for folder in $(kubelet_paths config-dir); do
  find "$folder" -type d -o -name '*.conf' 2>/dev/null || true
done)
# shellcheck disable=SC2086 # one path on each line
{ stat -L -c %Z $config_files 2>/dev/null || true; } | emit touched
for file in $config_files; do
  emit_file "$file"
  if [ -f "$file" ]; then { cat "$file" && echo; } >>configs; fi
done
for file in $(kubelet_paths kubeconfig); do
  if [ -f "$file" ]; then fact joined yes; fi
done
for file in $(kubelet_paths client-ca-file) $(config_paths clientCAFile); do
  if [ -f "$file" ]; then sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$file" | emit authority "$file"; fi
done

for folder in $({ kubelet_paths pod-manifest-path && config_paths staticPodPath && echo /etc/kubernetes/manifests; } |
  sed 's|/*$||' | sort -u); do
  for file in "$folder"/*; do emit_file "$file"; done
done

for file in /etc/kubernetes/burgee/patches/* /var/lib/burgee/applied.json /var/lib/burgee/joining.json \
  /var/lib/burgee/not-yet-ready /var/lib/kubelet/instance-config.yaml /var/lib/burgee/restoring.json \
  /var/lib/burgee/sysctls.json /etc/sysctl.d/99-zz-burgee.conf /etc/modules-load.d/burgee.conf \
  /etc/systemd/system/burgee-backup.* /etc/kubernetes/burgee/backup.sh; do emit_file "$file"; done
if [ -e /etc/systemd/system/burgee-backup.timer ] && systemctl is-enabled --quiet burgee-backup.timer &&
  systemctl is-active --quiet burgee-backup.timer; then
  fact backup-timer yes
fi
for record in /var/lib/burgee/placed/*; do
  if [ -f "$record" ] && read -r file <"$record"; then
    emit_file "$record"
    case $file in */hosts.toml) emit_file "$file" ;; *) emit_file "$file" unread ;; esac
  fi
done
{ find /etc/cni/net.d/ -name '*.conf*' -o -name '*.json' 2>/dev/null || true; } | emit network
for unit in $(runtime_units) kubelet; do
  fact service '' "$unit"
  if tr '\0' '\n' 2>/dev/null <"/proc/$(systemctl show -p MainPID --value "$unit")/environ" >environment; then
    grep -E '^(HTTPS?|NO|BURGEE_NO)_PROXY=' environment | emit proxies "$unit"
  fi
  for file in "/etc/systemd/system/$unit.service.d"/burgee-proxy.*; do emit_file "$file"; done
done
for file in /etc/kubernetes/burgee/files/*/*; do emit_file "$file" unread; done
if [ -d /var/lib/burgee/shelved ]; then fact shelved yes; fi
for folder in /var/lib/burgee/pending /var/lib/burgee/reverting; do
  if [ -d "$folder" ]; then
    fact pending yes
    if [ -e "$folder/manual" ]; then fact manual yes; fi
    for file in "$folder"/changed/*; do
      if [ -e "$file" ]; then fact unconfirmed '' "${file##*/}"; fi
    done
  fi
done
