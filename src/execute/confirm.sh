# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# [PATH]...: keeps the pending change, then removes these files of burgee's, which nothing uses any more.
rm -rf "$state/done"
mv -T "$pending" "$state/done" 2>/dev/null || die "the node's timer has already put the old files back"
# The change is kept now, whatever else fails. A timer that is left finds nothing to undo, and removes itself.
set +e
sync "$state"
remove_timer
rm -rf "$state/done"
for unused; do
  rm -f "$unused"
  rmdir "${unused%/*}" 2>/dev/null || true
done
