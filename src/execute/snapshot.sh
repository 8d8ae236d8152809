# shellcheck shell=sh
# FOLDER LABEL: saves a snapshot of this node's etcd member as FOLDER/TIME-LABEL.db, and checks it. It replaces
# any earlier one of that label.
member=$(pid_of etcd)
[ -n "$member" ] || die "etcd is not running"
data=$(flag_of "$member" data-dir)
# etcdctl sees only the member's own mounts, so the file is first written beside the data.
seen=/proc/$member/root$data
mkdir -p "$1"
trap 'rm -f "$seen/burgee-snapshot" "$seen/burgee-snapshot.part" "$1/.new"' EXIT
trap 'exit 1' TERM

# A full disk would stop etcd. The two folders may share one.
needed=$(($(stat -c %s "$seen/member/snap/db") * 2 / 1024 + 131072))
for folder in "$seen/" "$1"; do
  free=$(($(stat -f -c '%a * %S' "$folder") / 1024))
  [ "$free" -ge "$needed" ] || die "a snapshot needs $((needed / 1024)) MiB free in both $data and $1"
done

etcdctl snapshot save "$data/burgee-snapshot" >said 2>&1 || die "$(tail -n 3 said)"
cp "$seen/burgee-snapshot" "$1/.new"
chmod 600 "$1/.new"
sync "$1/.new"
# etcd ends a snapshot with the SHA-256 of the rest.
[ "$(head -c -32 "$1/.new" | sha256sum | cut -c -64)" = "$(tail -c 32 "$1/.new" | od -An -v -tx1 | tr -d ' \n')" ] ||
  die "the snapshot does not match its own checksum"
new=$1/$(date -u +%Y%m%dT%H%M%SZ)-$2.db
mv -T "$1/.new" "$new"
sync "$1"
for old in "$1"/[0-9]*Z-"$2".db; do [ "$old" = "$new" ] || rm -f "$old"; done
