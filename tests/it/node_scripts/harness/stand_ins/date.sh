#!/bin/sh
# In whole seconds, the time is later by as long as sleep.sh says.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

[ "$*" = +%s ] || exec "$tools/date" "$@"
echo $(($("$tools/date" +%s) + 900 * $(wc -c <"$scratch/slept")))
