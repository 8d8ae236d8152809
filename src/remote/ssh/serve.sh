# shellcheck shell=sh
# Runs burgee's requests in turn. It ends when its input ends or falls silent, which frees the lock.

# Passes its input on as it comes. If burgee takes no more, this ends, and with it the script that writes.
send_parts() {
  : >unsent
  while head -c 4194304 >part && size=$(wc -c <part); do
    if [ "$size" -eq 0 ]; then rm unsent && return; fi
    { echo "burgee:part $size" && timeout 300 cat part; } >&3 || return
  done
}

exec 3>&1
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
    timeout -k 5 "$3" sh ../request </dev/null 3>&-
    echo $? >../status
  } | if [ "$1" = stream ]; then send_parts; else head -c "$4"; fi >stdout; } 2>&1 | tail -c "$5" >stderr
  [ ! -e unsent ] || exit 1
  rm -rf request work part
  echo "burgee:$(cat status) $(wc -c <stdout) $(wc -c <stderr)"
  cat stdout stderr
done
