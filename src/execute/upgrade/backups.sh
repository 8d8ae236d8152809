# shellcheck shell=sh
# Comes before the scripts that look after what a run of `kubeadm upgrade` leaves behind.
saved=/var/lib/burgee/before-kubeadm
backups=/etc/kubernetes/tmp
# Each line is a version, and a folder in $backups that kubeadm made when burgee ran it for that version.
ledger=/var/lib/burgee/kubeadm-backups

# Enters the folders that have appeared since kubeadm was last started, and before it ended, if that was seen.
claim_backups() {
  [ -d "$saved" ] || return 0
  read -r owner <"$saved/version"
  for folder in "$backups"/kubeadm-*; do
    name=${folder##*/}
    case $name in *[!a-z0-9-]*) continue ;; esac
    if [ -e "$saved/later" ] && ! grep -qxF "$name" "$saved/later"; then continue; fi
    grep -qxF "$name" "$saved/earlier" || grep -qs " $name\$" "$ledger" || echo "$owner $name" >>"$ledger"
  done
}

# A copy that is half deleted must not pass for a whole one.
drop_saved() {
  rm -rf "$saved.old"
  if [ -d "$saved" ]; then mv -T "$saved" "$saved.old"; fi
  rm -rf "$saved.old"
}

# PATH...: flushes the file systems of those that exist. Any other may be a mount that hangs.
flush() {
  for path; do
    shift
    if [ -e "$path" ]; then set -- "$@" "$path"; fi
  done
  sync -f /var/lib/burgee "$@"
}
