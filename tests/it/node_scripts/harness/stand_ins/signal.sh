#!/bin/sh
# Takes the place of the shell's own kill. A process that has the file `hangs` ends only by -9.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

if [ $# = 1 ]; then set -- -TERM "$1"; fi
read -r comm <"$root/proc/$2/comm"
called "kill $1 $comm"
case $1 in
-TERM) [ -e "$root/proc/$2/hangs" ] || start_again "$2" ;;
-9) rm -f "$root/proc/$2/hangs" && start_again "$2" ;;
esac
