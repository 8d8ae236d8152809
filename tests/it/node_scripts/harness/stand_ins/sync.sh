#!/bin/sh
# Flushes nothing, and fails on a missing file as the real one does.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

for path; do
  [ "$path" = -f ] || [ -e "$path" ] || { echo "sync: there is no $path" >&2 && exit 1; }
done
