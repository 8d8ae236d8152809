# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# [PATH MODE]...: moves the inputs 1, 2 and so on into place. The mode "remove" removes the path.
hold_pending
fact now "$(now_ms)"
copies=$state/replaced/$(date -u +%Y%m%dT%H%M%SZ)
number=0
while [ $# -gt 0 ]; do
  number=$((number + 1))
  case $1 in
  /etc/kubernetes/burgee/files/* | "$state"/*) ;;
  *) if is_there "$1"; then mkdir -p "$copies${1%/*}" && cp -a "$1" "$copies$1"; fi ;;
  esac
  if [ "$2" = remove ]; then rm -f "$1"; else place "$number" "$1" "$2"; fi
  shift 2
done
