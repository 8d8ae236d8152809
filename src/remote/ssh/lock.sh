# shellcheck shell=sh
# Locks descriptor 9, which the serving shell keeps open, for the holder $1; or prints who has it.
status=0
# A run that has just ended may need a moment to let go.
flock -w 1 -E 75 9 || status=$?
case $status in
0) printf '%s, since %s\n' "$1" "$(date -u '+%F %T UTC')" >/run/burgee.lock ;;
75) grep . /run/burgee.lock || echo "another process" ;;
*) exit "$status" ;;
esac
