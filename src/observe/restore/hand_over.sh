# shellcheck shell=sh
# PATH: prints a snapshot or an archive that lies on this node.
[ -f "$1" ] || die "there is no file $1"
cat "$1"
