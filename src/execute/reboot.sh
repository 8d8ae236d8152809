# shellcheck shell=sh
# Asks systemd for a reboot. The shutdown may end this script with a signal, which is no refusal.
# A soft reboot would keep the kernel, and its boot id.
export SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT=1
said=$(systemctl reboot 2>&1) || [ $? -gt 128 ] || fact refused "${said:-it gave no reason}"
