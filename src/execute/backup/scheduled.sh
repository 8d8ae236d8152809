# shellcheck shell=sh disable=SC2154 # archive.sh sets `backups` and `created`
# CLUSTER NODE FOLDER KEEP: adds a backup to those on this node, and only then removes the oldest beyond KEEP.
keep=$4
# With less than a tenth of its disk free, a kubelet evicts pods.
share=10
complaints=$BURGEE_TMP/complaints

finish() {
  ending=$?
  set +e
  end_backup
  cat "$complaints" >&4
  if [ "$ending" != 0 ]; then
    mkdir -p "$backups"
    { echo 'it was stopped' && grep -v '^Terminated' "$complaints"; } | tail -n 1 >"$backups/last-failure"
  fi
  rm -rf "$BURGEE_TMP"
}
exec 4>&2 2>"$complaints"
trap finish EXIT
trap 'exit 1' HUP INT PIPE TERM

# Those that may be removed, the oldest first. A restore that has broken off may need any of them to finish.
kept() {
  [ ! -e /var/lib/burgee/restoring.json ] || return 0
  for archive in "$backups"/[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z.tar; do
    if [ -f "$archive" ]; then echo "$archive"; fi
  done
}

# Gives up old backups, but never the newest, and none unless that is enough.
make_room() {
  lacking=$(lacking_room "$share")
  doomed=''
  for archive in $(kept | sed '$d'); do
    [ "$lacking" -gt 0 ] || break
    doomed="$doomed $archive" lacking=$((lacking - $(stat -c %s "$archive") / 1024))
  done
  [ "$lacking" -le 0 ] || return 0
  for archive in $doomed; do
    rm -f "$archive"
    echo "removed $archive to make room"
  done
}

# In the middle of a change, the files and the running API server may differ. The lock is let go at once.
flock -w 1800 /run/burgee.lock sh -c : || true
# A member that is cut off would pass old data off as new. After a boot, it needs a while.
deadline=$(($(date +%s) + 600))
until said=$( (use_member_tools && member_etcdctl get health --command-timeout 10s) 2>&1); do
  [ "$(date +%s)" -lt "$deadline" ] || die "this node's etcd serves no reads: $(printf '%s\n' "$said" | tail -n 1)"
  sleep 5
done

begin_backup
make_room
check_room "$share"
make_backup "$1" "$2" "$3"
print_archive >archive.tar
sync archive.tar
tar --compare --file archive.tar >said 2>&1 || die "the archive differs from its parts: $(tail -n 1 said)"
new=$backups/$(date -u -d "@$created" +%Y%m%dT%H%M%SZ).tar
mv -fT archive.tar "$new"
sync "$backups"
rm -f "$backups/last-failure"
echo "saved $new"
# A clock that was set back must not make the new one the oldest.
for archive in $(kept | grep -vxF "$new" | sort -r | tail -n "+$keep"); do rm -f "$archive"; done
