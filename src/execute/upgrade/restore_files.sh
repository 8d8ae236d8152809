# shellcheck shell=sh disable=SC2154 # backups.sh sets the variables
# PATH...: makes each as it was before kubeadm ran.
for path; do
  if [ -f "$saved/files$path" ]; then cp -p "$saved/files$path" "$path"; else rm -f "$path"; fi
done
flush "$@"
