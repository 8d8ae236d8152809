# shellcheck shell=sh
# ENABLED: starts the backup timer, or stops it and any backup that is under way. The backups stay.
if [ "$1" = true ]; then
  systemctl daemon-reload
  systemctl enable --quiet --now burgee-backup.timer
else
  systemctl disable --quiet --now burgee-backup.timer 2>/dev/null || true
  # Either may run though its file has gone.
  for unit in burgee-backup.timer burgee-backup.service; do systemctl stop "$unit" 2>/dev/null || true; done
  systemctl reset-failed burgee-backup.service 2>/dev/null || true
  rm -f /var/lib/burgee/backups/last-failure
fi
