#!/bin/sh
# Ends at once. For `date +%s` a quarter of an hour has passed, so a script that waits in vain soon gives up.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

called "sleep $*"
printf . >>"$scratch/slept"
