# shellcheck shell=sh
# Deletes the objects of the input objects.json, and tells which were still there. Each line of the input `expected` is
# a UID with its annotation: somebody may have replaced an object, or asked to keep it, since the plan was made.
kube get --filename objects.json --ignore-not-found --no-headers \
  --output custom-columns=UID:.metadata.uid,MARK:.metadata.annotations.burgee/when-dropped,NAME:.metadata.name >found
left=''
while read -r uid mark name; do
  [ -n "$uid" ] || continue
  grep -qxF "$uid $mark" expected || die "$name has been replaced or let go since the plan was made"
  left="$left${left:+, }$name"
done <found
if [ -n "$left" ]; then kube delete --filename objects.json --ignore-not-found --wait=false >/dev/null; fi
fact left "$left"
