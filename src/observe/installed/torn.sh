# shellcheck shell=sh
# Follows installed.sh. kubeadm flushes nothing that it writes, so a power cut may leave a file empty, or a certificate
# beside another's key. Names those files, by the copies that are kept while kubeadm runs.
saved=/var/lib/burgee/before-kubeadm/files
instance=/var/lib/kubelet/instance-config.yaml

is_changed() {
  [ "$(digest "$1")" != "$(digest "$saved$1")" ]
}

is_lost() {
  ! grep -qs '[[:alnum:]]' "$1"
}

is_renewed() {
  is_changed "$1" && ! is_lost "$1"
}

if [ -d "$saved" ]; then
  find "$saved" -type f | sort | while IFS= read -r copy; do
    path=${copy#"$saved"}
    case $path in
    *.key) ;;
    *.crt)
      key=${path%.crt}.key
      if { is_changed "$path" || is_changed "$key"; } && ! { is_renewed "$path" && is_renewed "$key"; }; then
        fact torn '' "$path"
        fact torn '' "$key"
      fi
      ;;
    */manifests/*) if is_changed "$path"; then fact swapped '' "$path"; fi ;;
    # kubeadm takes the runtime's socket out of this file before it writes it to the other.
    */kubeadm-flags.env)
      if is_changed "$path" && { is_lost "$path" || is_lost "$instance"; }; then fact torn '' "$path"; fi
      ;;
    *) if is_changed "$path" && is_lost "$path"; then fact torn '' "$path"; fi ;;
    esac
  done
  if [ ! -e "$saved$instance" ] && is_lost "$instance"; then
    if [ -f "$instance" ]; then fact torn '' "$instance"; fi
    grep -hosE -e '--container-runtime-endpoint=[^ "]+' "$saved${instance%/*}/kubeadm-flags.env" |
      cut -d = -f 2- | tail -n 1 | emit unmoved-socket
  fi
fi
