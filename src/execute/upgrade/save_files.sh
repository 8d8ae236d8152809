# shellcheck shell=sh disable=SC2154 # backups.sh sets the variables
# VERSION PKI: copies the files that kubeadm is about to rewrite, and notes which of its backups are there already.
version=$1 pki=$2
set --
for pair in apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client \
  etcd/server etcd/peer etcd/healthcheck-client; do
  if [ -f "$pki/$pair.crt" ] && [ -f "$pki/$pair.key" ]; then set -- "$@" ".$pki/$pair.crt" ".$pki/$pair.key"; fi
done
for file in /etc/kubernetes/admin.conf /etc/kubernetes/super-admin.conf /etc/kubernetes/controller-manager.conf \
  /etc/kubernetes/scheduler.conf /etc/kubernetes/kubelet.conf /etc/kubernetes/manifests/etcd.yaml \
  /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml /var/lib/kubelet/kubeadm-flags.env; do
  if [ -f "$file" ]; then set -- "$@" ".$file"; fi
done

claim_backups
rm -rf "$saved.new"
mkdir -p "$saved.new/files"
chmod 700 "$saved.new"
# The cp of coreutils 9.1 fails at this if the paths are absolute.
if [ $# -gt 0 ]; then (cd / && cp -pL --parents "$@" "$saved.new/files"); fi
echo "$version" >"$saved.new/version"
{ ls "$backups" 2>/dev/null || true; } >"$saved.new/earlier"
# The new programs and images too must outlast a power cut, once a manifest depends on them.
flush "$(unset -f kubeadm && command -v kubeadm)" /var/lib/containerd /var/lib/containers
drop_saved
mv -T "$saved.new" "$saved"
sync "${saved%/*}"
