# shellcheck shell=sh
# start | look ID | end: Jobs that try something out. One that a run leaves behind ends and goes by itself.
case $1 in
start | end)
  kube delete jobs -n kube-system --selector burgee/trial --wait=false >/dev/null
  if [ "$1" = start ]; then kube create --filename jobs.json >/dev/null; fi
  ;;
look)
  sleep 1
  kube get pods -n kube-system --selector "burgee/trial=$2" -o json >answer
  emit pods <answer
  ;;
esac
fact now "$(now_ms)"
