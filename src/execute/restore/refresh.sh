# shellcheck shell=sh
# A kubelet that starts forgets the objects that it had cached, and registers its Node if the restored data lacks it.
restart_kubelet /dev/null
