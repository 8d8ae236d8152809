#!/bin/sh
# The test says what a file system is like.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

[ "$1" = -f ] || exec "$tools/stat" "$@"
called "stat $*"
