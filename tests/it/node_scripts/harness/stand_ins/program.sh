#!/bin/sh
# Stands in for every program that only answers as the test has told it to, such as kubectl and kubeadm.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${PATH##*:}/../stand-ins/common.sh"

line=${0##*/} previous='' input=''
if [ "$line" = exe ]; then line="running $(cat "${0%/exe}/comm")"; fi
for word; do
  case $previous:$word in
  --cache-dir:* | *:--cache-dir | --request-timeout:* | *:--request-timeout) ;;
  *) line="$line $word" ;;
  esac
  case $previous:$word in
  --kubeconfig:/*) ;;
  -f:-) input=$(cat) ;;
  -f:* | --filename:* | --patch-file:* | --config:* | --kubeconfig:*)
    if [ -f "$word" ]; then input=$(cat "$word"); fi
    ;;
  esac
  previous=$word
done

own_api="kubectl --kubeconfig $root/etc/kubernetes/admin.conf --server https://127.0.0.1:6443 --tls-server-name kubernetes"
case $line in "$own_api "*) line=kube${line#"$own_api"} ;; esac
called "$line" "$input"
