# shellcheck shell=sh
# Runs burgee's requests in turn. It ends when its input ends or falls silent, which frees the lock.
umask 077
export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin:/opt/bin"
kubelet=$(readlink "/proc/$(systemctl show -p MainPID --value kubelet 2>/dev/null)/exe") && PATH=${kubelet%/*}:$PATH
for name in $(env | grep -ioE '^[a-z0-9_]*_proxy=' | tr -d =); do unset "$name"; done
BURGEE_TMP=$(mktemp -d /run/burgee.XXXXXX 2>/dev/null || mktemp -d) && cd "$BURGEE_TMP" || exit 1
export BURGEE_TMP
trap 'rm -rf "$BURGEE_TMP"' EXIT
trap 'exit 1' HUP PIPE TERM
echo burgee:ready
# shellcheck disable=SC2016,SC2086 # the inner shell expands $line, and the header is split into words
while header=$(timeout 45 sh -c 'read -r line && echo "$line"'); do
  set -- $header
  [ "$1" != beat ] || continue
  timeout "$3" head -c "$2" >request && [ "$(wc -c <request)" -eq "$2" ] && mkdir work || exit 1
  if [ "$1" = lock ]; then exec 9>>/run/burgee.lock; fi
  { {
    cd work || exit
    [ "$1" = lock ] || exec 9>&-
    timeout -k 5 "$3" sh ../request </dev/null
    echo $? >../status
  } | head -c "$4" >stdout; } 2>&1 | tail -c "$5" >stderr
  rm -rf request work
  echo "burgee:$(cat status) $(wc -c <stdout) $(wc -c <stderr)"
  cat stdout stderr
done
