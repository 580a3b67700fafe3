#!/usr/bin/env bash
# Usage: check_completion.sh SCRIPT
source "$1" || exit
status=0

# Takes what should be offered, then the words that were typed.
expect() {
    COMP_WORDS=(switchyard "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY=()
    _switchyard switchyard "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    [[ ${COMPREPLY[*]} == "$1" ]] || { echo "'${*:2}' offers '${COMPREPLY[*]}', not '$1'" && status=1; }
}

expect convert con
expect --verify convert model.pb --veri
expect "pb pbtxt" convert model.pb --to p
expect --screenshot model.pb --scr
expect "" convert model.pb --scr
exit $status
