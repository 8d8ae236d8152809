#!/bin/sh
# Fills the current folder with a node that has nothing but its programs:
#   root/       what the scripts take for /
#   tools/      the only programs of this machine's that they can find
#   stand-ins/  the rest, with their rules/ and the log of their calls
set -eu
mkdir -p tools rules root/bin root/dev root/run root/usr/bin
: >calls
: >slept
cp -R "${0%/*}/stand_ins" stand-ins
cp /bin/sh root/bin/sh
ln -s /dev/null root/dev/null

set --
IFS=:
for tool in base64 cat chmod cp cut date du env find flock grep head ln ls mkdir mktemp mv od readlink rm rmdir sed \
  seq sh sha256sum sort stat tail tar timeout touch tr uniq wc; do
  for folder in /usr/bin /bin $PATH; do
    if [ -x "$folder/$tool" ]; then set -- "$@" "$folder/$tool" && continue 2; fi
  done
  echo "the tests of the nodes' scripts need $tool" >&2
  exit 1
done
ln -s "$@" tools

# Without its first line, the kubelet is not taken for a wrapper.
sed 1d stand-ins/program.sh >root/usr/bin/kubelet
chmod -R 755 stand-ins root/usr/bin/kubelet
