# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# Undoes the pending change. If it is interrupted, running it again finishes the work.
claimed=$state/reverting

describe() {
  stat -c '%a %F' "$1" 2>/dev/null || true
  readlink "$1" || digest "$1"
}

# UNIT running|stopped: for the undo script of a unit, which says how it was. One that only runs once runs again.
# shellcheck disable=SC2317,SC2329 # those scripts call it
undo_unit() {
  systemctl daemon-reload
  # One that has run since before the change has nothing to undo, and might not start from the files that it had.
  main=$(systemctl show -p MainPID --value -- "$1")
  if [ ! -e "$claimed/units/$1" ] && [ "${main:-0}" != 0 ] && began=$(started_ms "$main") &&
    [ "$began" -lt "$(stat -c %Y "$script")000" ]; then
    return 0
  fi
  systemctl reset-failed -- "$1" 2>/dev/null
  if [ "$2" = stopped ] && [ "$(systemctl show -p Type --value -- "$1" 2>/dev/null)" != oneshot ]; then
    systemctl stop -- "$1"
  else
    systemctl restart -- "$1"
  fi
}

if [ -d "$pending" ]; then mv -T "$pending" "$claimed"; fi
if [ -d "$claimed" ]; then
  fact now "$(now_ms)"
  # New files go last, when no manifest names them any more.
  for entry in "$claimed"/saved/*; do
    is_there "$entry/content" || continue
    path=$(cat "$entry/path")
    # A file that could not be written, as on a read-only disk, must not keep the others from coming back.
    [ "$(describe "$entry/content")" = "$(describe "$path")" ] || place "$entry/content" "$path"
  done
  for entry in "$claimed"/saved/*; do
    if [ -e "$entry/path" ] && ! is_there "$entry/content"; then rm -f "$(cat "$entry/path")"; fi
  done
  # One that fails must keep neither the rest from being undone, nor the node from taking another change.
  for script in "$claimed"/undo/*; do
    # shellcheck disable=SC1090 # the change has brought it
    if [ -e "$script" ]; then (set +e && . "$script") >&2 || true; fi
  done
  for component in "$claimed"/restarted/*; do
    [ -e "$component" ] || continue
    stop_process "${component##*/}"
    # A kubelet that starts while its API server waits for etcd would not start etcd for minutes.
    for _ in $(if [ "${component##*/}" = etcd ] && [ -n "$pid" ]; then seq 45; fi); do
      if pid_of etcd | grep -qvx "$pid"; then break; fi
      sleep 1
    done
  done
  # A kubelet that started while its API server was down starts no changed static pod until it restarts.
  if [ ! -d "$claimed/objects" ] || [ -n "$(ls "$claimed/saved")" ]; then restart_kubelet "$claimed/checkpoints"; fi
  for patch in "$claimed"/objects/*; do
    [ -e "$patch" ] || continue
    object=${patch##*/}
    # An object that has been deleted since has nothing to get back.
    found=$(kube get -n kube-system "${object%%.*}" "${object#*.}" --ignore-not-found -o name)
    if [ -n "$found" ]; then kube patch -n kube-system "$found" --patch-file "$patch" >/dev/null; fi
  done
  rm -rf "$state/done"
  mv -T "$claimed" "$state/done"
  sync "$state"
fi
remove_timer
rm -rf "$state/done"
