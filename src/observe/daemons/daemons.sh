# shellcheck shell=sh disable=SC2094,SC2154 # emit writes no file, and containerd.sh sets the variables
# Answers questions about a node's services. Changes nothing. containerd's config may hold passwords, which the caller
# must not show. Each argument is one request:
#   unit:NAME      its state, and when its main process started
#   interrupted    the units that a pending change was to restart
#   containerd     its version, its start, and its config file
#   read:PATTERN   the mode, age, digest and content of each file that matches
#   stat:PATH      likewise for one file or folder, without the content
IFS='
'

emit_stat() {
  if [ -e "$1" ]; then fact stat "$(stat -L -c '%a %Y' "$1") $(digest "$1")" "$1"; fi
}

emit_content() {
  [ -f "$1" ] || return 0
  emit_stat "$1"
  head -c 1048576 "$1" | emit content "$1"
}

for request; do
  subject=${request#*:}
  case $request in
  unit:*)
    systemctl show -p SubState --value -- "$subject" | emit unit-state "$subject"
    pid=$(systemctl show -p MainPID --value -- "$subject")
    if [ "${pid:-0}" != 0 ] && started=$(started_ms "$pid"); then fact unit-started "$started" "$subject"; fi
    ;;
  interrupted)
    for script in /var/lib/burgee/pending/undo/unit.* /var/lib/burgee/reverting/undo/unit.*; do
      if [ -e "$script" ]; then fact interrupted '' "${script##*/}"; fi
    done
    ;;
  containerd)
    find_containerd || continue
    { "$program" --version || true; } | emit containerd-version
    if [ "$daemon" != 0 ] && started=$(started_ms "$daemon"); then fact containerd-started "$started"; fi
    fact containerd-config "$config"
    emit_content "$config"
    ;;
  read:*) for file in $subject; do emit_content "$file"; done ;;
  stat:*) emit_stat "$subject" ;;
  esac
done
