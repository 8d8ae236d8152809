# shellcheck shell=sh disable=SC2094 # emit is given a name, and writes no file
# Has the node's kubeadm write its files into this call's folder, and answers questions about the node.
# Each argument is one request:
#   phase:NAME     the files of that `kubeadm init` phase, given node.yaml and patches/
#   shared         kubeadm's ConfigMaps, given shared.yaml
#   proxy          kube-proxy's objects, given shared.yaml
#   stat:PATH      whether a path exists, and a file's mode, age and digest
#   read:PATH      a file's content
#   open:PATH      likewise, or that it is absent; a key or a large file stays on the node
#   flag:NAME:ARG  whether the running binary of a component takes an argument
#   runtime:SOCKET the cgroup driver that the container runtime reports
mkdir -p patches

# Only a failure's last words matter: kubeadm warns about much that does not.
run_kubeadm() {
  KUBEADM_INIT_DRYRUN_DIR=$PWD/out kubeadm "$@" >printed 2>said ||
    die "kubeadm $1 $2 $3: $(grep -vE '^[IW][0-9]{4} |^To see the stack' said | tail -n 5)"
}

# KIND CONFIG PHASE...
stage() {
  kind=$1 config=$2
  shift 2
  rm -rf out && mkdir out
  run_kubeadm init phase "$@" --config "$config" --dry-run
  find out -type f -name '*.yaml' | while read -r file; do emit "$kind" "${file##*/}" <"$file"; done
}

for request; do
  subject=${request#*:}
  case $request in
  phase:control-plane) stage staged node.yaml control-plane all ;;
  phase:etcd) stage staged node.yaml etcd local ;;
  phase:kubelet) stage staged node.yaml kubelet-start ;;
  shared)
    stage shared shared.yaml kubelet-start
    run_kubeadm config migrate --old-config shared.yaml
    emit shared kubeadm <printed
    ;;
  proxy)
    # Before 1.32 the first form cannot take --config. From then on the second needs a cluster.
    (run_kubeadm init phase addon kube-proxy --config shared.yaml --print-manifest) 2>refused || {
      grep -q print-manifest refused || die "$(cat refused)"
      run_kubeadm init phase addon kube-proxy --config shared.yaml --dry-run
      sed -i -e 's/^\[dryrun\] Attached.*/---/' -e '/^\[/d' -e 's/^\t//' printed
    }
    emit shared kube-proxy <printed
    ;;
  stat:*)
    if [ -e "$subject" ]; then
      # A path may name a log, which can be huge.
      if [ "$(stat -L -c %s "$subject")" -le 67108864 ]; then sum=$(digest "$subject"); else sum=none; fi
      fact stat "$(stat -L -c '%a %Y' "$subject") $sum" "$subject"
    fi
    ;;
  runtime:*) emit_cgroup_drivers "$subject" ;;
  read:*) if [ -f "$subject" ]; then emit content "$subject" <"$subject"; fi ;;
  open:*)
    if [ ! -e "$subject" ]; then
      fact absent '' "$subject"
    elif [ -f "$subject" ] && [ "$(stat -L -c %s "$subject")" -le 1048576 ] &&
      ! grep -q '^-----BEGIN .*PRIVATE KEY' "$subject"; then
      emit opened "$subject" <"$subject"
    else
      fact unopened '' "$subject"
    fi
    ;;
  flag:*)
    # Flags are parsed before --help is acted on, and nothing is started.
    pid=$(pid_of "${subject%%:*}")
    if [ -n "$pid" ] && ! "/proc/$pid/exe" "${subject#*:}" --help >said 2>&1; then
      name=${subject%%=*}
      if grep -m 1 -E 'unknown flag|not defined|invalid (argument|value|boolean)' said >reason; then
        emit rejected "$name" <reason
      fi
    fi
    ;;
  esac
done
