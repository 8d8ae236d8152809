# shellcheck shell=sh
# DATA IMAGE [OPTION]...: makes a member's data from the snapshot that was sent, beside the data that is in use.
folder=$1/burgee-restore image=$2
shift 2
cd "$folder" || die "the snapshot is not in $folder"
# A try that fails leaves no copy of the cluster's Secrets.
trap '[ -e "$folder/whole" ] || rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT TERM
rm -rf whole restored

# A full disk would stop the member that is still running.
needed=$(($(stat -c %s snapshot.db) / 1024 + 262144))
[ $(($(stat -f -c '%a * %S' .) / 1024)) -ge "$needed" ] || die "$((needed / 1024)) MiB more must be free in $folder"

use_image_tools "$image"
said=$(etcdutl snapshot restore snapshot.db --data-dir restored "$@" 2>&1) ||
  die "etcd cannot restore the snapshot: $(printf '%s\n' "$said" | tail -n 3)"
[ -s restored/member/snap/db ] || die "etcd has made no data of the snapshot"
sync -f restored
: >whole
