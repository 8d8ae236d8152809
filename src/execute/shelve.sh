# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# away|back: sets an interrupted change of kube-proxy aside, so that the node can take another, or makes it pending again.
shelved=$state/shelved
if [ "$1" = back ]; then
  [ ! -d "$pending" ] || die "an earlier change was begun since the node was read; run the command again"
  if [ -d "$shelved" ]; then mv -T "$shelved" "$pending"; fi
else
  # The timer's revert stops half way while the node's API server is down.
  for change in "$state/reverting" "$pending"; do
    [ -e "$change/changed/kube-proxy" ] || continue
    # What was set aside before is older, so it stands.
    if [ -d "$shelved" ]; then rm -rf "$change"; else mv -T "$change" "$shelved"; fi
    remove_timer
  done
fi
sync "$state"
