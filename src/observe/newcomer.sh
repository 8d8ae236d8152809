# shellcheck shell=sh
# Reads what decides whether a node can join a cluster. Changes nothing.
# With the argument `preflight`, kubeadm makes its own checks too, given node.yaml.
{ kubelet --version 2>/dev/null || true; } | sed 's/^Kubernetes //' | emit kubelet
{ cat /etc/machine-id 2>/dev/null || true; } | emit machine
emit boot </proc/sys/kernel/random/boot_id
sed 1d /proc/swaps 2>/dev/null | cut -d ' ' -f 1 | emit swap
{ cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true; } |
  sed -nE 's/^ *[0-9]+: [0-9A-F]+:([0-9A-F]{4}) [0-9A-F:]+ 0A .*/\1/p' | emit listening
{
  grep -B 1 '/32 host LOCAL' /proc/net/fib_trie | sed -n 's/.*-- //p'
  cut -c -32 /proc/net/if_inet6 2>/dev/null | sed 's/..../&:/g; s/:$//'
} | emit addresses

# CERTIFICATES: the files of a kubeadm that a power cut has left empty, and the other half of each such pair of keys.
# kubeadm would stumble over them, and not replace them. What was there before it began is not its own.
emit_torn() {
  find /etc/kubernetes/*.conf /etc/kubernetes/manifests/ "$1/" /var/lib/kubelet/pki/ /var/lib/kubelet/*.yaml \
    -type f -newer /var/lib/burgee/not-yet-ready >written 2>/dev/null || true
  # shellcheck disable=SC2094 # both only read the list
  while IFS= read -r path; do
    grep -q '[[:alnum:]]' "$path" ||
      grep -Fx -e "$path" -e "${path%.*}.crt" -e "${path%.*}.key" -e "${path%.*}.pub" written
  done <written | sort -u | emit torn
}

for request; do
  case $request in
  torn:*) emit_torn "${request#*:}" ;;
  socket:*) if [ -S "${request#*:}" ]; then fact socket '' "${request#*:}"; fi ;;
  data:*) if [ -n "$(find "${request#*:}/" -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null)" ]; then
    fact data '' "${request#*:}"
  fi ;;
  preflight)
    mkdir out
    KUBEADM_INIT_DRYRUN_DIR=$PWD/out kubeadm init phase preflight --config node.yaml --dry-run >said 2>&1 || true
    sed -nE 's/^[[:space:]]*\[ERROR (.*)/\1/p' said | emit complaints
    sed -nE 's/^[[:space:]]*\[WARNING (.*)/\1/p' said | emit warnings
    ;;
  esac
done
