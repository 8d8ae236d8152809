# shellcheck shell=sh
# Comes before the scripts that work on a snapshot. A node has none of etcd's programs, so they come from its image.
# Call one of the two `use_` functions first. Paths must be relative, and below the current folder.

# Takes the programs from the running member, and sets `member` to its process id.
use_member_tools() {
  member=$(pid_of etcd)
  [ -n "$member" ] || die "etcd is not running"
  etcd_image='' etcd_programs=''
  for etcd_folder in "/proc/$member/root/bin" "/proc/$member/root/usr/bin" "/proc/$member/root/usr/local/bin"; do
    if [ -x "$etcd_folder/etcdctl" ]; then etcd_programs=$etcd_folder; fi
  done
  [ -n "$etcd_programs" ] || die "etcd's image has no etcdctl"
  find_etcdutl
}

# IMAGE: takes them from an image that the node has. etcd need not run.
use_image_tools() {
  etcd_image=$1
  command -v ctr >/dev/null || command -v podman >/dev/null ||
    die "to run etcd's programs while etcd is stopped takes ctr, or podman beside CRI-O"
  find_etcdutl
}

# The images of 3.5 have no etcdutl, and their etcdctl does its work. That of 3.6 does not, yet some images lack it.
find_etcdutl() {
  etcd_said=$(etcd_program etcdctl version 2>&1) || die "cannot run etcdctl from etcd's image: $etcd_said"
  case $etcd_said in
  *'version: 3.'[45].*) etcd_utility='etcd_program etcdctl' ;;
  *)
    if etcd_program etcdutl version >/dev/null 2>&1; then
      etcd_utility='etcd_program etcdutl'
    elif env etcdutl version >/dev/null 2>&1; then
      etcd_utility='env etcdutl'
    else
      die "etcd's image has no etcdutl; install it on this node from etcd's release, or move to a later image"
    fi
    ;;
  esac
}

# PROGRAM [ARG]...
etcd_program() (
  if [ -z "$etcd_image" ]; then
    program=$1
    shift
    exec "$etcd_programs/$program" "$@"
  elif command -v ctr >/dev/null; then
    # containerd keeps an image under its full name, and without the tag if there is a digest.
    case ${etcd_image%%/*} in *.* | *:* | localhost) ;; *) etcd_image=docker.io/$etcd_image ;; esac
    case ${etcd_image##*/} in *:*@*) etcd_image=${etcd_image%:*@*}@${etcd_image#*@} ;; esac
    # A container outlives a ctr that was stopped.
    ctr -n k8s.io tasks delete --force burgee-etcd >/dev/null 2>&1 || true
    ctr -n k8s.io containers delete burgee-etcd >/dev/null 2>&1 || true
    exec ctr -n k8s.io run --rm --mount "type=bind,src=$PWD,dst=/var/work,options=rbind:rw" --cwd /var/work \
      "$etcd_image" burgee-etcd "$@"
  else
    exec podman run --rm --pull never --network none --security-opt label=disable --volume "$PWD:/var/work" \
      --workdir /var/work --entrypoint '' "$etcd_image" "$@"
  fi
)

etcdutl() {
  $etcd_utility "$@"
}

# As the prelude's etcdctl, but it sees the node's files and not the pod's. It follows `use_member_tools`.
member_etcdctl() {
  etcd_program etcdctl --endpoints "$(client_url_of "$member")" \
    --cacert "/proc/$member/root$(flag_of "$member" trusted-ca-file)" \
    --cert "/proc/$member/root$(flag_of "$member" peer-cert-file)" \
    --key "/proc/$member/root$(flag_of "$member" peer-key-file)" "$@"
}
