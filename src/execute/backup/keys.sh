# shellcheck shell=sh
# Finds out whether each encrypted object has its key. A key is told as PROVIDER:NAME, and its secret is never read.
marker='k8s:enc:(aescbc|aesgcm|secretbox|kms):v[12]:([^:[:cntrl:]]+):'

# FILE: the keys of an EncryptionConfiguration, in YAML of either style or JSON. A name belongs to the provider before it.
keys_of_configuration() {
  tr "'" '"' <"$1" | sed -E -e 's%(^|[[:space:]])#.*%%' -e 's%"([a-z]+)"[[:space:]]*:%\1: %g' |
    grep -oE '\<(aescbc|aesgcm|secretbox|kms) *:|\<name *: *("[^"]*"|[^,}]*)' | tr -d '"\r' | {
    provider=''
    while IFS=': 	' read -r field name; do
      if [ "$field" = name ]; then printf '%s:%s\n' "$provider" "${name%%:*}"; else provider=$field; fi
    done
  }
}

# FILE: every key that a snapshot mentions, be it in an old revision, a free page or some object's own text.
keys_of_snapshot() {
  # With NUL as the end of a line, grep never holds much more than one object.
  grep -azoE "$marker" "$1" >markers || [ $? = 1 ] || die "cannot search the snapshot"
  tr '\0' '\n' <markers | uniq | sed -E "s%^$marker%\\1:\\2%" | sort -u
}

# REVISION: the keys of the objects that the running member had then. It reads them all, a page at a time.
keys_in_use() {
  from=''
  while :; do
    # Whole values, written as text, could take more of the disk than was asked for.
    member_etcdctl get --from-key --limit 500 --rev "$1" --consistency s --command-timeout 120s --write-out fields \
      -- "$from" 2>said | cut -b -4096 >page
    grep -q '^"More" : ' page || die "cannot read which keys are in use: $(tail -n 1 said)"
    sed -nE "s%^\"Value\" : \"$marker.*%\\1:\\2%p" page
    if grep -qx '"More" : false' page; then break; fi
    last=$(sed -n 's%^"Key" : "\([^\\]*\)"$%\1%p' page | tail -n 1)
    if [ -z "$last" ] || [ "$last" = "$from" ]; then die "cannot read which keys are in use: etcd gives no next page"; fi
    from=$last
  done
}

# SNAPSHOT REVISION CONFIGURATION: fails if a key is missing, and lists in `keys` those that the snapshot may need.
# The configuration is empty where the API server has none.
check_keys() {
  { [ -z "$3" ] || keys_of_configuration "$3"; } >held
  keys_of_snapshot "$1" >mentioned
  grep -xFf held mentioned >keys || true
  # The snapshot alone settles it, unless a key has been dropped since etcd was last defragmented.
  grep -qvxFf held mentioned || return 0
  keys_in_use "$2" >used
  lost=$(sort -u used | grep -vxFf held | head -n 5 | tr '\n' ' ')
  [ -z "$lost" ] ||
    die "etcd holds objects whose key the API server lacks, so no backup could read them: ${lost% }"
}
