# shellcheck shell=sh disable=SC2154 # pending.sh sets the variable
# change|restart|check UNIT [SOCKET]: proves that a unit stays up. `restart` restarts it first, and `change` does that
# as a part of the pending change. With SOCKET the unit is containerd, which must serve the kubelet there.
# The input `removed` says that a file of the unit's has been deleted.
how=$1 unit=$2 socket=${3-}
since=$(date +%s)

fail() {
  die "$unit $1: $(journalctl -u "$unit" --since "@$since" -o cat 2>/dev/null | grep -iE "$2" | tail -n 3 | cut -c -600)"
}

if [ "$how" = change ]; then hold_pending; fi
if [ "$how" != check ]; then
  systemctl daemon-reload
  if [ "$(systemctl show -p LoadState --value -- "$unit")" = not-found ]; then
    [ -e removed ] || die "the node has no unit $unit"
    systemctl stop -- "$unit" 2>/dev/null || true
    exit 0
  fi
  # Somebody has stopped it, and it may never start without that file.
  if [ -e removed ] && [ ! -e "$pending/units/$unit" ] &&
    [ "$(systemctl show -p ActiveState --value -- "$unit")" = inactive ] &&
    [ "$(systemctl show -p Type --value -- "$unit")" != oneshot ]; then
    exit 0
  fi
  if [ "$how" = change ]; then mkdir -p "$pending/units" && touch "$pending/units/$unit"; fi
  systemctl reset-failed -- "$unit" 2>/dev/null || true
  systemctl restart -- "$unit" 2>/dev/null || fail "did not start" "^${unit%%.*}:|error|fail|invalid"
fi

# systemd takes most services for started as soon as they are forked, and starts again those that crash.
process=$(systemctl show -p MainPID --value -- "$unit")
sleep 5
if systemctl is-failed --quiet -- "$unit" || [ "$(systemctl show -p MainPID --value -- "$unit")" != "$process" ]; then
  fail "did not stay up" .
fi
if ! systemctl is-active --quiet -- "$unit"; then
  [ "$(systemctl show -p Type --value -- "$unit" 2>/dev/null)" = oneshot ] || fail "did not stay up" .
fi
[ -n "$socket" ] || exit 0

# containerd runs on without a plugin that refuses its config, and the node stays Ready for a while.
if command -v ctr >/dev/null; then
  ctr --address "$socket" plugins ls >listed || fail "does not answer at $socket" 'error|fail'
  grep -qE '^io\.containerd\.grpc\.v1 +cri .* ok *$' listed || fail "runs without its CRI plugin" 'failed to load'
fi
# If the kubelet makes the control plane's pods anew, it does so within seconds, and the next step must see that.
[ -z "$(pid_of etcd)$(pid_of kube-apiserver)" ] || sleep 5
