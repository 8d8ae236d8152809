# shellcheck shell=sh disable=SC2034 # the stand-ins use the variables
# Comes before every stand-in. Of the environment, only the end of PATH is sure to reach one.
set -eu
tools=${PATH##*:}
scratch=${tools%/tools}
root=$scratch/root

# LINE [INPUT]: logs a call, and follows the rules whose words are in it. Each may write a file, and the last of the
# others gives the answer. Without one, the call succeeds in silence.
called() {
  printf '%s\037%s\036' "$1" "${2-}" >>"$scratch/calls"
  answer=
  for rule in "$scratch"/rules/*.words; do
    [ -e "$rule" ] || continue
    IFS= read -r words <"$rule"
    case $1 in *"$words"*) rule=${rule%.words} ;; *) continue ;; esac
    if [ -e "$rule.path" ]; then
      read -r path <"$rule.path"
      case $path in /*) ;; *) path=$KUBEADM_INIT_DRYRUN_DIR/$path ;; esac
      mkdir -p "${path%/*}"
      cat "$rule.content" >"$path"
    else
      answer=$rule
    fi
  done
  [ -n "$answer" ] || return 0
  if [ -e "$answer.stderr" ]; then cat "$answer.stderr" >&2 && exit 1; fi
  cat "$answer.stdout"
}

# PID: the process ends, and systemd or the kubelet starts it again.
start_again() {
  mv -T "$root/proc/$1" "$root/proc/$(($1 + 100))"
}
