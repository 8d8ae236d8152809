#!/bin/sh
# Waits for no process: one that has the file `ending` ends now, and any other outlasts the time-out.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

[ "$1" = --pid ] || exec "$tools/tail" "$@"
if [ -e "$root/proc/$2/ending" ]; then rm -r "${root:?}/proc/$2"; fi
[ ! -e "$root/proc/$2" ] || exit 124
