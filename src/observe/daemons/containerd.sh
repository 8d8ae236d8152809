# shellcheck shell=sh disable=SC2034 # the scripts that follow use the variables
# Sets `daemon` to containerd's process or 0, `program` to its binary, and `config` to the file that it is started with.
# Fails on a node that has no such service.
find_containerd() {
  daemon=$(systemctl show -p MainPID --value containerd)
  if [ "${daemon:=0}" != 0 ]; then
    program=/proc/$daemon/exe
    tr '\0' '\n' <"/proc/$daemon/cmdline" >words
  else
    [ "$(systemctl show -p LoadState --value containerd)" = loaded ] && program=$(command -v containerd) || return 1
    systemctl show -p ExecStart --value containerd | tr ' ' '\n' >words
  fi
  config=$(sed -nE -e 's/^--config=//p' -e '/^(--config|-c)$/{n;p;}' words)
  config=${config:-/etc/containerd/config.toml}
}

