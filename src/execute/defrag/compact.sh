# shellcheck shell=sh
# SECONDS REVISION: drops etcd's history before a revision. Every member does that at its own pace, and asking again
# waits until this node's has finished.
etcdctl compaction --physical --command-timeout "$1s" "$2" >answer 2>said ||
  grep -q 'required revision has been compacted' said || die "$(tail -n 1 said)"
