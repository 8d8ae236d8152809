#!/bin/sh
# burgee's `prepare` hook for Debian and Ubuntu: kernel settings, containerd, and kubeadm, the kubelet and kubectl
# of the cluster file's version. It does only what is missing, and restarts nothing on a node that has joined.
#
# `hooks.env` may set:
#   KUBERNETES_APT_REPOSITORY  the URL of a flat apt repository, in which {minor} stands for such as 1.34
#   KUBERNETES_APT_KEY         the URL of its signing key, or a path on the node; by default its Release.key
#   SANDBOX_IMAGE              containerd's pause image; by default that of kubeadm's own registry
#   CONTAINERD_MINIMUM         the oldest containerd that will do; by default 2.2 for Kubernetes 1.36, 2.3 from 1.37,
#                              and any before
set -eu

version=${BURGEE_KUBERNETES:?this script is a hook of burgee, which sets it}
packages='kubeadm kubelet kubectl'
config=/etc/containerd/config.toml
# The only list of sources that this script writes or removes.
source=/etc/apt/sources.list.d/burgee-kubernetes.list
policy=/usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

die() {
  echo "$*" >&2
  exit 1
}

has_joined() {
  [ -e /etc/kubernetes/kubelet.conf ]
}

# VERSION MINIMUM
is_at_least() {
  printf '%s\n' "$2" "$1" | sort -CV
}

# PATH [MODE]: gives it standard input as its content, unless it has that. A power cut leaves the old file or the new.
put() {
  cat >"$work/new"
  ! cmp -s "$work/new" "$1" || return 0
  install -D -m "${2-644}" "$work/new" "${1%/*}/.prepare-new"
  sync "${1%/*}/.prepare-new"
  mv -f "${1%/*}/.prepare-new" "$1"
}

# PACKAGE: its version, if it is installed.
installed() {
  dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null | sed -n 's/^installed //p'
}

# An edited configuration file, such as /etc/default/kubelet, is kept. Some images tell dpkg not to sync, and a power
# cut would then leave packages that count as installed, with empty programs.
apt_install() {
  # This finishes the work of a run that was cut off. If dpkg is only busy, apt waits for it.
  dpkg --force-confdef --force-confold --refuse-unsafe-io --configure -a || true
  has_joined || set -- --allow-downgrades "$@"
  apt-get install -qy --no-install-recommends --allow-change-held-packages -o DPkg::Lock::Timeout=300 \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--refuse-unsafe-io "$@"
}

# A machine that has just booted may be updating its lists itself.
apt_update() {
  for pause in 5 20 0; do
    apt-get update -q && return
    sleep "$pause"
  done
  return 1
}

set_up_kernel() {
  if [ -e /proc/modules ]; then printf '%s\n' overlay br_netfilter | put /etc/modules-load.d/kubernetes.conf; fi
  {
    printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables
    # Only where it is needed, because Linux stops heeding router advertisements once it forwards.
    case ${BURGEE_ADDRESS-}${BURGEE_POD_SUBNET-} in *:*) echo 'net.ipv6.conf.all.forwarding = 1' ;; esac
  } | put /etc/sysctl.d/90-kubernetes.conf
  # In a container the modules are the host's affair. The settings above belong to the network namespace.
  if ! systemd-detect-virt --quiet --container; then
    # modprobe fails on what is built in, if the kernel has no /lib/modules to say so.
    grep -qw overlay /proc/filesystems || modprobe overlay
    [ -d /proc/sys/net/bridge ] || modprobe br_netfilter
  fi
  /lib/systemd/systemd-sysctl /etc/sysctl.d/90-kubernetes.conf
}

add_repository() {
  repository=${KUBERNETES_APT_REPOSITORY:-'https://pkgs.k8s.io/core:/stable:/v{minor}/deb/'}
  repository=$(echo "${repository%/}/" | sed "s/{minor}/${version%.*}/g")
  # apt refuses to work at all if one repository is listed with two keys.
  if grep -hsv --exclude="${source##*/}" '^ *#' /etc/apt/sources.list /etc/apt/sources.list.d/*.list \
    /etc/apt/sources.list.d/*.sources | tr -s '[:space:]' '\n' | grep -qxF -e "$repository" -e "${repository%/}"; then
    rm -f "$source"
    return
  fi
  key=$(echo "${KUBERNETES_APT_KEY:-${repository}Release.key}" | sed "s/{minor}/${version%.*}/g")
  case $key in
  /*) cp "$key" "$work/key" ;;
  *) /usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file "$key" "$work/key" ;;
  esac
  # apt tells the two forms of a key by the file's name.
  keyring=/etc/apt/keyrings/burgee-kubernetes.gpg
  if grep -q 'BEGIN PGP PUBLIC KEY' "$work/key"; then keyring=${keyring%.gpg}.asc; fi
  put "$keyring" <"$work/key"
  echo "deb [signed-by=$keyring] $repository /" | put "$source"
}

# Another repository that fails is no reason to stop, because apt still reads those that answer.
update_lists() {
  apt_update && return
  [ -e "$source" ] || return 0
  apt-get update -q --no-list-cleanup -o Dir::Etc::SourceList="$source" -o Dir::Etc::SourceParts=- && return
  # It must not be left to fail every later update.
  rm -f "$source"
  die "apt cannot read $repository"
}

containerd_version() {
  containerd --version 2>/dev/null | awk '{ sub(/^v/, "", $3); print $3 }'
}

# Whether containerd is missing, or too old. A node that has joined has a runtime, which `upgrade` has judged.
lacks_containerd() {
  ! has_joined || return 1
  found=$(containerd_version)
  [ -z "$found" ] || ! is_at_least "$found" "$minimum"
}

# What to ask apt for: its own choice if that will do, or else the newest that any repository has.
choose_containerd() {
  for package in containerd containerd.io; do
    preferred=$(apt-cache policy "$package" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }')
    newest=$(apt-cache madison "$package" | awk '/Packages$/ { print $3; exit }')
    for offered in $preferred $newest; do
      if is_at_least "${offered#*:}" "$minimum"; then echo "$package=$offered" && return; fi
    done
  done
  die "no repository has containerd${minimum:+ $minimum or later}, which Kubernetes $version needs;" \
    "add one that does, such as Docker's with containerd.io${minimum:+, or lower CONTAINERD_MINIMUM in hooks.env}"
}

install_packages() {
  missing='' outdated='' needs_containerd=false
  if lacks_containerd; then needs_containerd=true; fi
  for package in $packages; do
    case $(installed "$package") in "$version"-*) ;; *) outdated="$outdated $package" ;; esac
  done
  [ -n "$outdated" ] || "$needs_containerd" || return 0

  # A package may not restart the kubelet: burgee does that, when the node's turn has come.
  if has_joined && [ ! -e "$policy" ]; then
    printf '#!/bin/sh\n# Left by prepare-debian.sh\nexit 101\n' | put "$policy" 755
  fi
  if [ -z "$(installed ca-certificates)" ]; then
    apt_update || true
    apt_install ca-certificates
  fi
  add_repository
  update_lists
  if "$needs_containerd"; then missing=$(choose_containerd); fi
  for package in $outdated; do
    exact=$(apt-cache madison "$package" | awk -v start="$version-" 'index($3, start) == 1 { print $3; exit }')
    [ -n "$exact" ] || die "$repository has no $package $version"
    missing="$missing $package=$exact"
  done
  # shellcheck disable=SC2086 # a list of words
  apt_install $missing
  ! lacks_containerd || die "$(command -v containerd) is still $found, because it is not the package's; remove it"
}

lift_policy() {
  if grep -qs '^# Left by prepare-debian.sh' "$policy"; then rm "$policy"; fi
}

config_is_the_packages() {
  sum=$(md5sum <"$config" | cut -c -32)
  dpkg-query -W -f '${Conffiles}\n' containerd containerd.io 2>/dev/null | grep -qF "$config $sum"
}

# SANDBOX_IMAGE: the configuration, in the format of the containerd that is installed. The kubelet that kubeadm sets up
# uses systemd's cgroups, and pod networks put their plugins in /opt/cni/bin.
containerd_config() {
  containerd config default >"$work/default"
  if grep -qx 'version = 2' "$work/default"; then
    format=2 images=io.containerd.grpc.v1.cri runtime=io.containerd.grpc.v1.cri table='' key=sandbox_image
  else
    format=3 images=io.containerd.cri.v1.images runtime=io.containerd.cri.v1.runtime table=.pinned_images key=sandbox
  fi
  plugins='bin_dir = "/opt/cni/bin"'
  if grep -qw bin_dirs "$work/default"; then plugins='bin_dirs = ["/opt/cni/bin"]'; fi
  printf 'version = %s\n\n' "$format"
  [ -z "$1" ] || printf '[plugins."%s"%s]\n  %s = "%s"\n' "$images" "$table" "$key" "$1"
  cat <<END
[plugins."$images".registry]
  config_path = "/etc/containerd/certs.d"
[plugins."$runtime".cni]
  $plugins
[plugins."$runtime".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."$runtime".containerd.runtimes.runc.options]
  SystemdCgroup = true
END
}

set_up_containerd() {
  if [ ! -s "$config" ] || config_is_the_packages; then
    # kubeadm cannot tell on a node that has no default route, and containerd's own choice will do.
    sandbox=${SANDBOX_IMAGE:-$(kubeadm config images list --kubernetes-version "v$version" | grep /pause: || true)}
    containerd_config "$sandbox" >"$work/config"
    put "$config" <"$work/config"
  elif grep -q 'SystemdCgroup *= *false' "$config"; then
    sed -i 's/SystemdCgroup *= *false/SystemdCgroup = true/' "$config"
  fi
  containerd config dump | grep -q 'SystemdCgroup = true' ||
    die "$config is your own, and lacks \`SystemdCgroup = true\` for runc; add that, or delete the file"
  systemctl enable --quiet containerd
  started=$(systemctl show -p ActiveEnterTimestamp --value containerd)
  if systemctl is-active --quiet containerd && [ "$(date -d "$started" +%s)" -gt "$(stat -c %Y "$config")" ]; then
    return
  fi
  systemctl restart containerd
}

command -v apt-get >/dev/null || die "this script is for Debian and Ubuntu, and the node has no apt-get"
minimum=${CONTAINERD_MINIMUM-}
if [ -z "$minimum" ] && is_at_least "$version" 1.37; then minimum=2.3; fi
if [ -z "$minimum" ] && is_at_least "$version" 1.36; then minimum=2.2; fi
work=$(mktemp -d)
# dpkg would read root's ~/.dpkg.cfg.
export HOME="$work"
trap 'lift_policy; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
lift_policy

set_up_kernel
install_packages
# shellcheck disable=SC2086 # a list of words
apt-mark hold $packages >/dev/null
systemctl enable --quiet kubelet
has_joined || set_up_containerd
lift_policy
sync -f /etc /usr/bin /var/lib/dpkg
