# shellcheck shell=sh
kube "$@"
