# shellcheck shell=sh disable=SC2154 # revert.sh sets the variable
# Takes back the steps in the journal of set_kernel.sh, the latest first. A module that is in use stays.
if [ -f "$claimed/kernel" ]; then
  sed '1!G;h;$!d' "$claimed/kernel" | while read -r kind name value; do
    case $kind in
    sysctl) printf '%s\n' "$value" >"/proc/sys/$name" || true ;;
    module) rmmod "$name" || true ;;
    esac
  done
fi
