# shellcheck shell=sh disable=SC2154,SC2094 # etcd_tools.sh sets `member`, and no file is both read and written
# Makes and proves the parts of a backup, in the format that the `archive` module reads. It follows keys.sh.
backups=/var/lib/burgee/backups
work=$backups/.work

# Enters an empty `work`, which holds every secret of the cluster. The caller must have `end_backup` run on its exit.
begin_backup() {
  command -v tar >/dev/null || die "a backup needs tar on the node"
  exec 7>>/run/burgee-backup.lock
  flock -w 1800 7 || die "another backup has been at work on this node for half an hour"
  has_begun=true
  rm -rf "$work"
  mkdir -p "$work"
  cd "$work" || exit 1
  use_member_tools
}

end_backup() {
  # A second signal must not cut this short.
  trap '' HUP INT PIPE TERM
  cd "$BURGEE_TMP" || true
  if "${has_begun:-false}"; then rm -rf "$work"; fi
}

# PERCENT: by how many KiB the disk is too full for two copies of the database, and a scratch member's log. Beyond that,
# etcd must still be able to rewrite its database, and this share of the disk must stay free.
lacking_room() {
  database=$(stat -c %s "/proc/$member/root$(flag_of "$member" data-dir)/member/snap/db") || exit 1
  disk=$(stat -f -c '%a %b %S' "$work") || exit 1
  # shellcheck disable=SC2086 # free blocks, all blocks, and the size of one
  set -- "$1" $disk
  reserve=$((database / 1024 + 262144)) share=$(($3 * $4 * $1 / 102400))
  if [ "$share" -gt "$reserve" ]; then reserve=$share; fi
  echo $((database * 2 / 1024 + 131072 + reserve - $2 * $4 / 1024))
}

# PERCENT
check_room() {
  lacking=$(lacking_room "$1")
  [ "$lacking" -le 0 ] || die "a backup needs $((lacking / 1024 + 1)) MiB more room in $backups"
}

json_text() {
  printf '"%s"' "$(printf %s "$1" | tr -d '[:cntrl:]' | sed 's%[\\"]%\\&%g')"
}

# COMPONENT PID: its arguments, one to a line. A backup is most wanted when the control plane is down.
arguments_of() {
  if [ -n "$2" ]; then
    tr '\0' '\n' <"/proc/$2/cmdline"
  elif [ -f "/etc/kubernetes/manifests/$1.yaml" ]; then
    sed -E "s%^ *- +[\"']?%%; s%[\"']?[[:space:]]*\$%%" "/etc/kubernetes/manifests/$1.yaml"
  else
    die "$1 neither runs nor has a manifest, so there is no telling which keys it uses"
  fi
}

# FOLDER
copy_authorities() {
  mkdir -p pki/etcd
  for name in ca.crt ca.key front-proxy-ca.crt front-proxy-ca.key etcd/ca.crt etcd/ca.key sa.key sa.pub; do
    if [ -s "$1/$name" ]; then
      cat "$1/$name" >"pki/$name"
      echo "pki/$name" >>contents
    else
      case $name in *ca.key | front-proxy-*) ;; *) die "there is no $1/$name" ;; esac
    fi
  done
}

# FOLDER COMPONENT: copies the other files of keys that its flags name. Sets `encryption` to the copy of that one.
copy_named_files() {
  process=$(pid_of "$2")
  arguments_of "$2" "$process" >arguments
  grep -E '^--(encryption-provider-config|token-auth-file|(service-account|cluster-signing)-[a-z-]*file)=.' arguments \
    >flags || true
  while IFS='=' read -r flag path; do
    if [ -f "pki/${path#"$1"/}" ]; then continue; fi
    source=/proc/$process/root$path
    if [ -z "$process" ] || [ ! -f "$source" ]; then source=$path; fi
    [ -f "$source" ] || die "there is no $path, which $2 is given as $flag"
    [ "$(stat -L -c %s "$source")" -le 4194304 ] || die "$path is too large for a file of keys"
    number=$((number + 1))
    name=files/$number-${flag#--}
    cat "$source" >"$name"
    echo "$name" >>contents
    named=$named${named:+, }$(printf '{"name": "%s", "component": "%s", "flag": "%s", "path": %s}' \
      "$name" "$2" "${flag#--}" "$(json_text "$path")")
    if [ "$flag" = --encryption-provider-config ]; then
      encryption=$name unloaded=''
      if is_unloaded "$source" "$process"; then unloaded=$path; fi
    fi
  done <flags
}

# FILE PID: whether it was written after that API server had read it. A time in the future is a wrong clock's.
is_unloaded() {
  [ -n "$2" ] && ! grep -qixE -e '--encryption-provider-config-automatic-reload(=(true|t|1))?' arguments &&
    written=$(stat -L -c %Y "$1") && started=$(started_ms "$2") &&
    [ $((written * 1000)) -gt "$started" ] && [ "$written" -le "$(date +%s)" ]
}

# NAME: a field of the JSON on standard input.
field_of() {
  sed -nE "s%.*\"$1\":\"?([^\",}]+).*%\\1%p"
}

kubernetes_version() {
  sed -nE 's%^.*image: .*:v([0-9]+[.][0-9]+[.][0-9]+).*%\1%p' /etc/kubernetes/manifests/kube-apiserver.yaml 2>/dev/null |
    head -n 1 | grep . || kubeadm version -o short | tr -d v
}

# CLUSTER NODE FOLDER: fills `work`, lists in `contents` what belongs in the archive, and sets `created`.
make_backup() {
  echo backup.json >contents
  mkdir files
  number=0 named='' encryption='' unloaded=''
  copy_authorities "$3"
  copy_named_files "$3" kube-apiserver
  copy_named_files "$3" kube-controller-manager

  status=$(member_etcdctl endpoint status --write-out json --command-timeout 30s 2>said) || die "$(tail -n 1 said)"
  created=$(date +%s)
  member_etcdctl snapshot save snapshot.db >said 2>&1 || die "etcd gives no snapshot: $(tail -n 1 said)"
  summary=$(etcdutl snapshot status snapshot.db --write-out json 2>said) ||
    die "the snapshot is damaged: $(tail -n 1 said)"
  revision=$(echo "$summary" | field_of revision)
  [ "${revision:-0}" -gt 0 ] || die "the snapshot is empty"
  # This comes first, since etcd may forget that revision within minutes.
  check_keys snapshot.db "$revision" "$encryption"
  if [ -s keys ] && [ -n "$unloaded" ]; then
    die "$unloaded was changed after the API server had read it, so its keys may not be those in use; restart the API server"
  fi
  etcdutl snapshot restore snapshot.db --data-dir restored >said 2>&1 ||
    die "the snapshot cannot be restored: $(tail -n 1 said)"
  [ -s restored/member/snap/db ] || die "the snapshot was restored to nothing"
  rm -rf restored

  listed=''
  while IFS= read -r key; do listed="$listed${listed:+, }$(json_text "$key")"; done <keys
  cat >backup.json <<END
{
  "version": 1,
  "cluster": $(json_text "$1"),
  "node": $(json_text "$2"),
  "created": $created,
  "kubernetes": $(json_text "$(kubernetes_version)"),
  "etcd": $(json_text "$(echo "$status" | field_of version)"),
  "etcdClusterId": "$(printf %x "$(echo "$status" | field_of cluster_id)")",
  "revision": $revision,
  "encryptionKeys": [$listed],
  "namedFiles": [$named]
}
END
  echo snapshot.db >>contents
  while read -r name; do
    sum=$(sha256sum <"$name")
    printf '%.64s  %s\n' "$sum" "$name"
  done <contents >SHA256SUMS
  echo SHA256SUMS >>contents
}

# With nothing after its end, an archive that loses even one byte is known to be cut short.
print_archive() {
  tar --create --file - --format gnu --blocking-factor 1 --files-from contents
}
