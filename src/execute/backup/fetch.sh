# shellcheck shell=sh
# CLUSTER NODE FOLDER: prints a backup, and keeps nothing. If burgee has gone, the first write ends it.
trap end_backup EXIT
trap 'exit 1' HUP INT PIPE TERM
begin_backup
check_room 0
make_backup "$@"
print_archive
