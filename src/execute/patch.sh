# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# KIND NAME: applies the input `patch` to an object in kube-system, and keeps a copy of what it was.
if [ -d "$pending" ]; then hold_pending; fi
begin_copies
mkdir -p "$copies"
kube get -n kube-system "$1" "$2" -o yaml >"$copies/$1-$2.yaml"
kube patch -n kube-system "$1" "$2" --patch-file patch >/dev/null
