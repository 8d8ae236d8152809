# shellcheck shell=sh
# Fails unless every member of etcd answers.
etcdctl endpoint status --cluster >said 2>&1 || die "$(grep -i '^failed' said || tail -n 1 said)"
