# shellcheck shell=sh
# Tells of this node's backups. Changes nothing, and may follow another script.
if [ -d /var/lib/burgee/backups ]; then
  { stat -c %Y /var/lib/burgee/backups/[0-9]*Z.tar 2>/dev/null || true; } | emit backup-kept
  if [ -e /var/lib/burgee/backups/last-fetched ]; then
    stat -c %Y /var/lib/burgee/backups/last-fetched | emit backup-fetched
  fi
fi
if [ -e /etc/systemd/system/burgee-backup.timer ]; then
  # A full disk may have kept the reason from being written, and systemd forgets a failure at the next boot.
  if [ -s /var/lib/burgee/backups/last-failure ]; then
    tail -n 1 /var/lib/burgee/backups/last-failure | emit backup-failure
  elif systemctl is-failed --quiet burgee-backup.service; then
    fact backup-failure 'it gave no reason'
  fi
fi
