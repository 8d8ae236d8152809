# shellcheck shell=sh
# SECONDS: lets etcd take writes again. etcdctl disarms every alarm or none, and any other than NOSPACE must stay.
etcdctl alarm list --command-timeout "$1s" >alarms 2>said || die "$(tail -n 1 said)"
if other=$(grep alarm: alarms | grep -v alarm:NOSPACE); then die "etcd has raised another alarm: $other"; fi
etcdctl alarm disarm --command-timeout "$1s" >answer 2>said || die "$(tail -n 1 said)"
