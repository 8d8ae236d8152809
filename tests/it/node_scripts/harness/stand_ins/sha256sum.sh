#!/bin/sh
# Gives the digest that its input would have on a real node, where no path in it is moved.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

sed "s|$root||g" | "$tools/sha256sum"
