# shellcheck shell=sh
# Comes before the scripts that ask which kubelet is installed.

# The program that the kubelet's unit would start.
kubelet_path() {
  systemctl show -p ExecStart --value kubelet | sed -n 's/^{ path=\([^ ]*\) .*/\1/p' | head -n 1
}

# PROGRAM
version_of() {
  "$1" --version 2>/dev/null | cut -d ' ' -f 2
}
