# shellcheck shell=sh disable=SC2154 # backups.sh sets the variables
# VERSION FINISHED SNAPSHOTS [DATA]: deletes burgee's snapshots, and the backups that it had kubeadm make, but for the
# way back from VERSION. Until FINISHED is true, only the second and later copies of etcd's data go.
version=$1 finished=$2 snapshots=$3 data=${4-}
has_copy=false

# OWNER NAME
is_needed() {
  case $finished:$2 in
  false:kubeadm-backup-etcd-*)
    [ "$1" = "$version" ] || return 0
    [ $has_copy = false ] && has_copy=true
    ;;
  false:*) ;;
  true:kubeadm-backup-manifests-* | true:kubeadm-kubelet-*) [ "$1" = "$version" ] ;;
  *) false ;;
  esac
}

claim_backups
if [ -f "$ledger" ]; then
  while read -r owner name; do
    case $name in *[!a-z0-9-]*) continue ;; kubeadm-?*) ;; *) continue ;; esac
    if is_needed "$owner" "$name"; then
      echo "$owner $name"
    else
      # A rollback of kubeadm's puts its copy inside the data folder, where etcd never reads it.
      rm -rf "${backups:?}/$name" ${data:+"$data/$name"}
    fi
  done <"$ledger" >"$ledger.new"
  sync "$ledger.new"
  mv -T "$ledger.new" "$ledger"
fi

[ "$finished" = true ] || exit 0
if [ -d "$saved" ]; then flush /etc/kubernetes && drop_saved; fi
kept=
for file in "$snapshots"/*Z-during-"$version".db "$snapshots"/*Z-before-"$version".db; do
  if [ -f "$file" ]; then kept=$file; fi
done
for file in "$snapshots"/[0-9]*Z-before-[0-9]*.db "$snapshots"/[0-9]*Z-during-[0-9]*.db "$snapshots/.new"; do
  [ "$file" = "$kept" ] || rm -f "$file"
done
