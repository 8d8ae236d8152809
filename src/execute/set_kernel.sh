# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# WHEN [MODULE]...: loads the modules, writes the sysctls of the input `restored`, and sets and reads back those of
# `wanted`. A line of either is KEY PATH SAVED VALUE, where SAVED is the path whose old value undoes the write.
# If WHEN is "pending", the journal for kernel_undo.sh gets each step before it is taken.
journal=journal
if [ "$1" = pending ]; then
  hold_pending
  journal=$pending/kernel
fi
shift
: >>"$journal"

# PATH: with one space between its words.
value_of() (
  text=$(cat "/proc/sys/$1" 2>/dev/null) || exit 1
  set -f
  # shellcheck disable=SC2086 # split on purpose
  set -- $text
  printf %s "$*"
)

has_module() {
  [ -d "/sys/module/$1" ] || tr - _ 2>/dev/null <"/lib/modules/$(uname -r)/modules.builtin" | grep -q "^.*/$1\\.ko\$"
}

# KEY PATH SAVED VALUE
put() {
  [ -f "/proc/sys/$2" ] || die "the kernel has no sysctl $1; if a module brings it, list that in host.modules"
  old=$(value_of "$3") || die "$1 cannot be read, so it is no setting to keep"
  printf 'sysctl %s %s\n' "$3" "$old" >>"$journal"
  { printf '%s\n' "$4" >"/proc/sys/$2"; } 2>/dev/null || die "the kernel refuses the new value of $1"
}

for module; do
  if has_module "$module"; then continue; fi
  echo "module $module" >>"$journal"
  # A boot heeds the blacklist too.
  said=$(modprobe --use-blacklist -- "$module" 2>&1) || die "the module $module cannot be loaded: $said"
  has_module "$module" || die "modprobe has not loaded $module: it is barred in modprobe.d, or an alias of another"
done

while read -r key path saved value; do put "$key" "$path" "$saved" "$value"; done <restored
# To set one may reset another, as net.ipv4.ip_forward does.
for _ in first second; do
  while read -r key path saved value; do
    [ "$(value_of "$path")" = "$value" ] || put "$key" "$path" "$saved" "$value"
  done <wanted
done
while read -r key path saved value; do
  now=$(value_of "$path") || die "$key cannot be read back"
  [ "$now" = "$value" ] || die "the kernel has \"$now\" for $key once it is set; write it as the kernel prints it"
done <wanted
sync "$journal"
