# shellcheck shell=sh
hold_pending
