# shellcheck shell=sh
# SECONDS INTERPRETER [ARG]: runs the input `script` with the variables of the input `environment`.
# The interpreter is named, because this folder may be mounted noexec.
script=$PWD/script environment=$PWD/environment status=0
# The script is the user's, and may need what root keeps in its home.
HOME=~root
export USER=root LOGNAME=root
began=$(date +%s)
# shellcheck disable=SC2016 # for the inner shell
(cd / && umask 022 && exec timeout -k 5 "$1" sh -c 'shift && . "$0" && exec "$@"' "$environment" "$@" "$script") \
  >said 2>&1 || status=$?
fact status "$status"
fact took $(($(date +%s) - began))
if [ "$status" != 0 ]; then tail -c 65536 said | emit said; fi
