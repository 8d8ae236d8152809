# shellcheck shell=sh
# Starts the script $1 as root. $2 is true if burgee can give a password for sudo.
printf '\nburgee:shell\n'
echo burgee:shell >&2
[ "$(id -u)" != 0 ] || exec sh -c "$1"
if ! command -v sudo >/dev/null; then
  echo "the user is not root, and sudo is not installed" >&2
  exit 1
fi
[ "$2" = true ] || exec sudo -n sh -c "$1"
if sudo -k -n true 2>/dev/null; then exec sudo -n sh -c "$1"; fi
# A wrong password must fail here, because the last sudo would wait for another.
echo burgee:password
IFS= read -r password
printf '%s\n' "$password" | sudo -k -S -p '' true || exit 1
echo burgee:password
exec sudo -k -S -p '' sh -c "$1"
