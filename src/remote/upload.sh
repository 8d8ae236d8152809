# shellcheck shell=sh
# VERB PATH SIZE SHA256 [OFFSET]: receives a large file in parts. It gets its name only when it is whole.
path=$2 partial=$2.part

case $1 in
begin)
  rm -f "$partial"
  if [ "$(digest "$path")" = "$4" ]; then
    fact whole yes
    exit 0
  fi
  mkdir -p "${path%/*}"
  # A full disk would stop etcd.
  needed=$(($3 / 1024 + 262144))
  [ $(($(stat -f -c '%a * %S' "${path%/*}") / 1024)) -ge "$needed" ] ||
    die "$((needed / 1024)) MiB must be free in ${path%/*}"
  : >"$partial"
  ;;
add)
  [ "$(stat -c %s "$partial")" = "$5" ] || die "$partial was changed while it was being sent"
  cat part >>"$partial" || {
    rm -f "$partial"
    die "cannot write $partial"
  }
  ;;
end)
  [ "$(digest "$partial")" = "$4" ] || {
    rm -f "$partial"
    die "$path has not arrived as it was read"
  }
  sync "$partial"
  mv -fT "$partial" "$path"
  sync "${path%/*}"
  ;;
esac
