# shellcheck shell=sh
# Reads the sysctls whose paths the input `kernel-keys` lists, the modules, and what the next boot makes of both.
# Changes nothing. The folders are in the order in which they mask each other, without those that a boot empties.
(
  set --
  for file in /etc/sysctl.d/*.conf /usr/local/lib/sysctl.d/*.conf /usr/lib/sysctl.d/*.conf /lib/sysctl.d/*.conf \
    /etc/modules-load.d/*.conf /usr/local/lib/modules-load.d/*.conf /usr/lib/modules-load.d/*.conf \
    /lib/modules-load.d/*.conf /etc/modprobe.d/*.conf /usr/local/lib/modprobe.d/*.conf /usr/lib/modprobe.d/*.conf \
    /lib/modprobe.d/*.conf /etc/sysctl.conf /proc/modules; do
    if [ -e "$file" ]; then set -- "$@" "$file"; fi
  done
  listed=/lib/modules/$(uname -r)/modules.builtin
  {
    printf 'file %s\n' "$@"
    for module in /sys/module/*; do
      if [ -d "$module" ]; then echo "module ${module##*/}"; fi
    done
    # It has no parameters, so where it is built in, it has no folder there.
    if [ -d /proc/sys/net/bridge ]; then echo module br_netfilter; fi
    if [ -f "$listed" ]; then echo listed built-in && sed -E 's|.*/||; s|(.*)\.ko$|module \1|' "$listed"; fi
    if [ -c /etc/systemd/system/systemd-sysctl.service ]; then echo masked sysctl; fi
    if [ -c /etc/systemd/system/systemd-modules-load.service ]; then echo masked modules; fi
  } | emit kernel-has
  if [ -f kernel-keys ]; then
    while IFS= read -r key; do set -- "$@" "/proc/sys/$key"; done <kernel-keys
  fi
  # The shell's `read` takes a byte at a time, and the kernel gives a number only to the first read.
  { grep -aHnsvZ '^[[:space:]]*[#;]' "$@" </dev/null || true; } | emit kernel-lines
)
