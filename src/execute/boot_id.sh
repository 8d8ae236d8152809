# shellcheck shell=sh
emit boot </proc/sys/kernel/random/boot_id
