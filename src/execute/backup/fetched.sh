# shellcheck shell=sh
# Notes that a backup from this node has been stored elsewhere. The file is empty, and its time is the note.
mkdir -p /var/lib/burgee/backups
touch /var/lib/burgee/backups/last-fetched
