# shellcheck shell=sh
# Runs burgee's requests in turn. It ends when its input ends or falls silent, which frees the lock.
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
