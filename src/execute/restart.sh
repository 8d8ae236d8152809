# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# COMPONENT
hold_pending
fact now "$(now_ms)"
if [ "$1" = kubelet ]; then
  restart_kubelet "$pending/checkpoints"
else
  mkdir -p "$pending/restarted"
  touch "$pending/restarted/$1"
  stop_process "$1"
fi
