# shellcheck shell=sh
# SECONDS: has this node's etcd member write its database anew, without the free pages. It serves nothing meanwhile.
etcdctl defrag --command-timeout "$1s" >answer 2>said || die "$(tail -n 1 said)"
