# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# SECONDS RESUMES [PATH DIGEST]...: saves the files that are about to change, and starts the revert timer.
# SECONDS is "manual" for a change that must not revert by itself. The inputs are revert.sh, and under
# change/ what it needs beside the files.
seconds=$1 resumes=$2
shift 2

if [ -d "$state/reverting" ]; then
  flock -u 8
  sh "$state/revert.sh"
  die "an earlier change was still being undone, and now is; run the command again"
fi
if [ -d "$pending" ]; then found=true; else found=false; fi
[ "$found" = "$resumes" ] || die "an earlier change was begun or undone since the node was read; run the command again"

mkdir -p change/saved
while [ $# -gt 0 ]; do
  [ "$(digest "$1")" = "$2" ] || die "$1 has changed since it was read; run the command again"
  entry=change/saved/$(printf %s "$1" | sha256sum | cut -c -32)
  mkdir -p "$entry"
  printf %s "$1" >"$entry/path"
  if is_there "$1"; then cp -a "$1" "$entry/content"; fi
  shift 2
done

place revert.sh "$state/revert.sh" 700
if [ "$seconds" = manual ] || [ -e "$pending/manual" ]; then
  touch change/manual
  remove_timer
else
  cat >service <<END
[Unit]
Description=Put back the files of a change that burgee did not confirm
[Service]
Type=oneshot
ExecStart=/bin/sh $state/revert.sh
END
  cat >timer <<END
[Unit]
Description=Deadline for burgee to confirm a change
# Each step of a change restarts the timer, which may be more often than systemd allows by default.
StartLimitIntervalSec=0
[Timer]
OnActiveSec=$seconds
OnUnitInactiveSec=$seconds
AccuracySec=1s
[Install]
WantedBy=timers.target
END
  place service "$units/burgee-revert.service" 644
  place timer "$units/$timer" 644
  systemctl enable --quiet "$timer"
  sync "$units/timers.target.wants"
  systemctl restart "$timer"
fi

# What an interrupted run saved is older, so it stands: a revert goes back to the last confirmed state.
rm -rf "$state/new"
cp -a change "$state/new"
if [ "$found" = false ]; then
  find "$state/new" ! -type l -exec sync {} +
  mv -T "$state/new" "$pending"
else
  for entry in "$state"/new/*/*; do
    kept=$pending/${entry#"$state/new/"}
    if [ -e "$entry" ] && [ ! -e "$kept" ]; then mkdir -p "${kept%/*}" && mv -T "$entry" "$kept"; fi
  done
  if [ -e change/manual ]; then touch "$pending/manual"; fi
  if [ -e change/checkpoints ]; then cat change/checkpoints >>"$pending/checkpoints"; fi
  find "$pending" ! -type l -exec sync {} +
  rm -rf "$state/new"
fi
sync "$state"
