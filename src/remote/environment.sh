# shellcheck shell=sh
# Makes the whole environment of burgee's scripts, in a shell that was started with nothing but PATH.
umask 077
export LC_ALL=C
kubelet=$(readlink "/proc/$(systemctl show -p MainPID --value kubelet 2>/dev/null)/exe") && PATH=${kubelet%/*}:$PATH
BURGEE_TMP=$(mktemp -d /run/burgee.XXXXXX 2>/dev/null || mktemp -d) && cd "$BURGEE_TMP" || exit 1
# Root's own home may hold a kuberc, which can make kubectl do something else, or nothing, and end well.
export BURGEE_TMP HOME="$BURGEE_TMP"
trap 'rm -rf "$BURGEE_TMP"' EXIT
trap 'exit 1' HUP PIPE TERM
