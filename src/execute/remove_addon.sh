# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# KIND/NAME...: deletes objects of kube-system in this order, and keeps a copy of what they were.
begin_copies
mkdir -p "$copies"
for last; do :; done
kube get -n kube-system --ignore-not-found -o yaml "$@" >"$copies/removed-${last#*/}.yaml"
kube delete -n kube-system --ignore-not-found --wait=false "$@" >/dev/null
