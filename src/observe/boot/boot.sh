# shellcheck shell=sh
# Reads what the next boot will load, beside what runs. Changes nothing. fstab may hold a password, which the caller
# must not show.

# Whether each device or swap file that fstab names is there.
list_fstab_devices() {
  [ -f /etc/fstab ] || return 0
  while read -r device _ kind _ || [ -n "$device" ]; do
    case $device in
    '#'* | *\"* | *\\*) continue ;;
    UUID=*) path=/dev/disk/by-uuid/${device#*=} ;;
    LABEL=*) path=/dev/disk/by-label/${device#*=} ;;
    PARTUUID=*) path=/dev/disk/by-partuuid/${device#*=} ;;
    PARTLABEL=*) path=/dev/disk/by-partlabel/${device#*=} ;;
    /dev/*) path=$device ;;
    *) if [ "$kind" = swap ]; then path=$device; else continue; fi ;;
    esac
    if [ -e "$path" ]; then printf 'found %s %s\n' "$device" "$path"; else printf 'lost %s\n' "$device"; fi
  done </etc/fstab
}

# The units that were made of fstab are left out, since they may be older than it is.
list_swap_and_mount_units() {
  for unit in /etc/systemd/system/*.wants/*.swap /etc/systemd/system/*.requires/*.swap \
    /usr/lib/systemd/system/*.wants/*.swap /run/systemd/generator.late/*.wants/*.swap \
    /run/systemd/generator/*.wants/dev-zram*.swap /etc/systemd/system/*.mount /usr/lib/systemd/system/*.mount \
    /run/systemd/generator.late/*.mount; do
    if [ -f "$unit" ]; then printf 'unit %s\n' "${unit##*/}"; fi
  done
  for unit in /etc/systemd/system/*.swap /etc/systemd/system/*.mount /etc/systemd/system/swap.target; do
    if [ -c "$unit" ]; then printf 'masked %s\n' "${unit##*/}"; fi
  done
}

# The folders that a node cannot do without, wherever links have put them.
list_folders() {
  {
    printf '%s\n' /etc/kubernetes /var/lib/kubelet /var/lib/containerd /var/lib/containers
    sed -n 's/^ *path: *//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null || true
  } | while read -r folder; do
    if cd -P "$folder" 2>/dev/null; then printf 'folder %s\n' "$PWD"; fi
  done
}

# containerd is asked about its config only if that, or the program, is newer than the daemon. Its answer may hold
# passwords, and so stays here.
judge_containerd() {
  daemon=$(systemctl show -p MainPID --value containerd)
  [ "$daemon" != 0 ] && began=$(started_ms "$daemon") && program=$(readlink "/proc/$daemon/exe") || return 0
  config=$(tr '\0' '\n' <"/proc/$daemon/cmdline" | sed -nE -e 's/^--config=//p' -e '/^(--config|-c)$/{n;p;}')
  edited=$(find -L "${config:-/etc/containerd/config.toml}" /etc/containerd/conf.d \
    /etc/systemd/system/containerd.service /etc/systemd/system/containerd.service.d -type f \
    \( -name '*.toml' -o -name '*.service' -o -name '*.conf' \) \
    -newermt "@$((began/1000 + 1))" ! -newermt now -printf 'containerd-edited %p\n' 2>/dev/null) || true
  [ -n "$edited" ] || [ "$program" != "${program% (deleted)}" ] || return 0
  printf '%s\n' "$edited"
  if ! "${program% (deleted)}" ${config:+--config "$config"} config dump >boot-dump 2>/dev/null; then
    echo containerd-fault refused
  elif grep -qE "^ *disabled_plugins *=.*[\"'.]cri[\"']" boot-dump; then
    echo containerd-fault no-cri
  fi
}

(
  unset IFS
  { list_fstab_devices; list_swap_and_mount_units; list_folders; judge_containerd; } | emit boot-has
  { grep -aHsv '^[[:space:]]*#' /proc/sys/kernel/random/boot_id /etc/fstab /etc/hostname /sys/fs/selinux/enforce \
    /etc/selinux/config /var/lib/burgee/reboot.json /var/lib/burgee/last-reboot.json || true; } | emit boot-lines
  { grep -asvE '^([^ ]+ ){4}(/run/|/proc/|/sys/|/dev/|[^ ]*[a-z]/pods/)' /proc/self/mountinfo || true; } |
    emit boot-mounts
  { systemctl show -p Id,LoadState,ActiveState,UnitFileState,WantedBy,RequiredBy,TriggeredBy,BoundBy,UpheldBy \
    kubelet containerd crio cri-docker ssh sshd haproxy keepalived firewalld || true; } | emit boot-services
)
