# shellcheck shell=sh
# [PATH]...: removes these secrets, and burgee's own files and timers, from a node that has left its cluster.
units=/etc/systemd/system
for unit in "$units"/burgee-*.timer; do
  if [ -e "$unit" ]; then systemctl disable --now "${unit##*/}" 2>/dev/null || true; fi
done
if [ -e "$units/burgee-backup.service" ]; then systemctl stop burgee-backup.service 2>/dev/null || true; fi
rm -f "$@" "$units"/burgee-*.timer "$units"/burgee-*.service "$units"/*.wants/burgee-* "$units"/*.service.d/burgee-*
systemctl daemon-reload
rm -rf /etc/kubernetes/burgee
# Snapshots go too: one holds every Secret, and a node is removed only from a cluster that has its data elsewhere.
if [ -d /var/lib/burgee ]; then
  # The record goes last, because a later run knows by it that this step is unfinished.
  # A folder that is a disk of its own can only be emptied.
  find /var/lib/burgee/ -mindepth 1 -maxdepth 1 ! -name applied.json -exec rm -rf {} + ||
    [ -z "$(find /var/lib/burgee/ -type f ! -name applied.json)" ]
  rm -f /var/lib/burgee/applied.json
  rmdir /var/lib/burgee 2>/dev/null || true
fi
