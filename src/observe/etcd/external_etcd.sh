# shellcheck shell=sh disable=SC2094 # emit is given a name, and writes no file
# CA CERTIFICATE KEY URL...: asks each endpoint of an external etcd about itself, as the API server's client. A node has
# no etcdctl and may lack curl, so kubectl talks to etcd's HTTP gateway. Changes nothing.
ca=$1 certificate=$2 key=$3
shift 3

# URL ARGUMENT...: kubectl prompts unless it is given some credential.
ask() {
  url=$1
  shift
  if [ -n "$certificate" ]; then
    set -- --client-certificate "$certificate" --client-key "$key" "$@"
  else
    set -- --username none --password none "$@"
  fi
  kubectl --kubeconfig /dev/null --server "$url" ${ca:+--certificate-authority "$ca"} \
    --cache-dir "$BURGEE_TMP/cache" --request-timeout 5s "$@"
}

# URL NUMBER
emit_endpoint() {
  if ! status=$(ask "$1" create --raw /v3/maintenance/status --filename nothing 2>"said.$2"); then
    tail -n 1 "said.$2" | emit silence "$2"
    return
  fi
  fact status "$status" "$2"
  { ask "$1" get --raw /metrics 2>/dev/null | grep '^etcd_server_quota_backend_bytes ' || true; } | emit quota "$2"
  case $status in
  *'"leader":'*)
    if members=$(ask "$1" create --raw /v3/cluster/member/list --filename quorum 2>/dev/null); then
      fact members "$members" "$2"
    fi
    ;;
  esac
}

echo '{}' >nothing
echo '{"linearizable": true}' >quorum
# All at once, so that dead endpoints are waited for only once.
number=0
for endpoint; do
  emit_endpoint "$endpoint" "$number" >"answer.$number" &
  number=$((number + 1))
done
wait
cat answer.*
