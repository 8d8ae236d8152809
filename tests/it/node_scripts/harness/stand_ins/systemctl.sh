#!/bin/sh
# A service runs if the made-up /proc has a process of its name. A call that this answers from /proc or from
# the units is not logged. Any other is, and a test can answer or refuse it.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

for unit; do :; done
units=$root/etc/systemd/system
enabled=$units/timers.target.wants/$unit
active=$root/run/active-$unit
case $unit in *.*) name=$unit ;; *) name=$unit.service ;; esac
file='' pid=0
for folder in "$root/usr/lib/systemd/system" "$units"; do
  if [ -e "$folder/$name" ]; then file=$folder/$name; fi
done
for process in "$root"/proc/[0-9]*; do
  if [ -d "$process" ] && read -r comm <"$process/comm" && [ "$comm" = "${unit%.service}" ]; then pid=${process##*/}; fi
done

restart() {
  [ -n "$file" ] || { echo "Unit $name not found." >&2 && exit 5; }
  if [ "$pid" = 0 ]; then touch "$active" && return; fi
  # shellcheck disable=SC2016 # for the inner shell
  env -i "$tools/sh" -ac 'for file; do [ ! -e "$file" ] || . "$file"; done; exec "$0" -0' \
    "$tools/env" "$units/$name.d"/*.env >"$root/proc/$pid/environ"
  start_again "$pid"
}

case $* in
'show -p MainPID '*) echo "$pid" ;;
'show -p FragmentPath '*) echo "$file" ;;
'show -p ExecStart '*) echo "{ path=$root/usr/bin/$unit ; argv[]=$root/usr/bin/$unit }" ;;
'show -p LoadState '*) if [ -n "$file" ]; then echo loaded; else echo not-found; fi ;;
'show -p SubState '*) if [ "$pid" != 0 ]; then echo running; else echo failed; fi ;;
is-enabled*) [ -L "$enabled" ] ;;
is-active*) [ "$pid" != 0 ] || [ -e "$active" ] ;;
is-failed*) [ -e "$root/run/failed-$unit" ] ;;
*)
  called "systemctl $*"
  case $1 in
  enable)
    [ -n "$file" ]
    mkdir -p "${enabled%/*}" && ln -sf "$file" "$enabled"
    case $* in *--now*) restart ;; esac
    ;;
  disable) rm -f "$enabled" "$active" ;;
  stop) rm -f "$active" ;;
  restart) restart ;;
  try-restart) if [ "$pid" != 0 ]; then restart; fi ;;
  reset-failed) rm -f "$root/run/failed-$unit" ;;
  reboot) echo rebooted >"$root/proc/sys/kernel/random/boot_id" ;;
  daemon-reload | show) ;;
  *) echo "the stand-in for systemctl cannot do: $*" >&2 && exit 1 ;;
  esac
  ;;
esac
