# shellcheck shell=sh
# MANIFEST: a snapshot keeps the alarms of its time, and under one of them etcd takes no writes.
#
# Each member does this. One that is over its quota raises NOSPACE again, but the last to finish disarms it for good.
[ -e "$1" ] || exit 0
deadline=$(($(date +%s) + 300))
until etcdctl alarm list --command-timeout 10s >alarms 2>said; do
  # The check that follows tells why etcd does not come up.
  [ "$(date +%s)" -lt "$deadline" ] || exit 0
  sleep 2
done

# This is refused, but only once the compaction that the restore has marked has freed its pages.
etcdctl compaction --physical --command-timeout 1200s 1 >answer 2>said || true
etcdctl defrag --command-timeout 1200s >answer 2>said || die "$(tail -n 1 said)"
etcdctl alarm disarm --command-timeout 600s >answer 2>said || die "$(tail -n 1 said)"
