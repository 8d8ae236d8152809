# shellcheck shell=sh
# DATA: puts the restored data in place, and keeps the old beside it.
[ -z "$(pid_of etcd)" ] || die "etcd has started again"
new=$1/burgee-restore/restored/member
[ -e "$1/burgee-restore/whole" ] || die "there is no restored data in $1"

# etcd may run as a user of its own, and its old data may be gone.
owner=$(stat -L -c %u:%g "$1/member" 2>/dev/null || stat -L -c %u:%g "$1")
[ "$owner" = "$(stat -c %u:%g "$new")" ] || chown -R "$owner" "$new"
if [ -e "$1/member" ]; then mv -T "$1/member" "$1/member.before-$(date -u +%Y%m%dT%H%M%SZ)"; fi
mv -T "$new" "$1/member"
sync "$1"
rm -rf "$1/burgee-restore"
