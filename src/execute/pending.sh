# shellcheck shell=sh
# Comes before every script that works on a node's pending change.
state=/var/lib/burgee
pending=$state/pending
units=/etc/systemd/system
timer=burgee-revert.timer

mkdir -p "$state"
# The timer's revert may start at any moment. This keeps it from running between two lines of ours.
exec 8>>"$state/guard"
flock 8

# Fails if the change has been reverted. Otherwise gives it its full time again.
hold_pending() {
  [ -d "$pending" ] || die "the node's timer has already put the old files back"
  if [ ! -e "$pending/manual" ]; then systemctl restart "$timer"; fi
}

remove_timer() {
  [ -e "$units/$timer" ] || return 0
  systemctl stop "$timer" 2>/dev/null || true
  rm -f "$units/timers.target.wants/$timer" "$units/$timer" "$units/burgee-revert.service"
  # systemd would remember when a failed revert ended, and count the next change's time from then.
  systemctl reset-failed burgee-revert.service 2>/dev/null || true
  systemctl daemon-reload
}

# SOURCE PATH [MODE]: the kubelet ignores the dot-file, and never sees half of the real one. The mode "same" keeps
# the owner, mode and SELinux label of PATH. With no mode, those of SOURCE are kept, so it must be a saved copy of PATH.
place() {
  (umask 022 && mkdir -p "${2%/*}/")
  temporary=${2%/*}/.burgee-new
  rm -f "$temporary"
  case ${3-} in
  '') cp -a "$1" "$temporary" ;;
  same) cp -a "$2" "$temporary" && cat "$1" >"$temporary" ;;
  *) cp "$1" "$temporary" && chmod "$3" "$temporary" ;;
  esac || die "cannot write $2"
  # A process is stale once its file is newer, and a new mode alone is no cause for that.
  if [ -n "${3-}" ] && [ -f "$2" ] && [ "$(digest "$2")" = "$(digest "$temporary")" ]; then
    touch -r "$2" "$temporary"
  fi
  [ -L "$temporary" ] || sync "$temporary"
  mv -fT "$temporary" "$2"
  sync "${2%/*}/"
}

is_there() {
  [ -e "$1" ] || [ -L "$1" ]
}

# Sets `copies` to the folder for what is about to be overwritten. Earlier ones hold old secrets, so they are removed
# after 30 days, and the oldest go first where this one would make more than 50.
begin_copies() {
  copies=$state/replaced/$(date -u +%Y%m%dT%H%M%SZ)
  set -- "$state"/replaced/[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z
  [ -d "$1" ] || return 0
  first_day=$(date -u -d '30 days ago' +%Y%m%d)
  while [ $# -gt 0 ]; do
    day=${1##*/}
    if [ "$1" != "$copies" ] && { [ $# -ge 50 ] || [ "${day%T*}" -lt "$first_day" ]; }; then rm -rf "$1" || true; fi
    shift
  done
}

# [PATH MODE]...: moves the inputs 1, 2 and so on into place, and keeps a copy of what was there. The mode "remove"
# removes the path.
write_inputs() {
  fact now "$(now_ms)"
  begin_copies
  number=0
  while [ $# -gt 0 ]; do
    number=$((number + 1))
    case $1 in
    /etc/kubernetes/burgee/files/* | "$state"/*) ;;
    *) if is_there "$1"; then mkdir -p "$copies${1%/*}" && cp -a "$1" "$copies$1"; fi ;;
    esac
    if [ "$2" = remove ]; then rm -f "$1"; else place "$number" "$1" "$2"; fi
    shift 2
  done
}

# Also forgets the checkpoints listed in the file $1, which a kubelet with another policy refuses.
restart_kubelet() {
  systemctl daemon-reload
  systemctl reset-failed kubelet 2>/dev/null || true
  if [ -s "$1" ]; then
    systemctl stop kubelet
    while IFS= read -r checkpoint; do rm -f "$checkpoint"; done <"$1"
  fi
  systemctl restart kubelet
}

# The kubelet starts the container again.
stop_process() {
  pid=$(pid_of "$1")
  if [ -n "$pid" ]; then kill "$pid" || true; fi
}

