# shellcheck shell=sh
# COMPONENT SINCE: the end of what a component has logged since that second, oldest attempt first.
if [ "$1" = kubelet ]; then
  journalctl --quiet --no-pager -o cat -u kubelet --since "@$2" -n 400
else
  find /var/log/pods -path "*/kube-system_$1-*/$1/*.log" -newermt "@$2" -printf '%T@ %p\n' | sort -n | tail -n 2 |
    while read -r _ log; do tail -n 400 "$log" | cut -d ' ' -f 4-; done
fi
