# shellcheck shell=sh
# Whether the node's packages ask for a reboot. `needs-restarting` ends with 1 on an error too, so its words count.
if [ -e /run/reboot-required ] || [ -e /run/reboot-needed ] ||
  { needs-restarting -r || dnf --cacheonly needs-restarting -r; } 2>/dev/null | grep -q 'Reboot is required'; then
  fact asks yes
fi
