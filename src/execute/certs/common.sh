# shellcheck shell=sh disable=SC2154 # pending.sh sets the variables
# Comes after pending.sh, and before every script that changes a certificate or a kubeconfig.

# PATH...: adds files to the pending change as arm.sh does, so that their keys need not be read beforehand.
keep() {
  hold_pending
  for path; do
    entry=$pending/saved/$(printf %s "$path" | sha256sum | cut -c -32)
    [ ! -d "$entry" ] || continue
    rm -rf "$state/keeping" && mkdir "$state/keeping"
    printf %s "$path" >"$state/keeping/path"
    if is_there "$path"; then cp -a "$path" "$state/keeping/content"; fi
    find "$state/keeping" ! -type l -exec sync {} +
    mv -T "$state/keeping" "$entry"
  done
  sync "$pending/saved"
}

run_kubeadm() {
  kubeadm "$@" >printed 2>said || die "kubeadm $1 $2: $(grep -vE '^[IW][0-9]{4} |^To see the stack' said | tail -n 3)"
}

# SOURCE PATH: the new file has the old one's mode, owner and label, and a link goes on leading to it.
replace() {
  place "$1" "$(readlink -f "$2")" same
}

