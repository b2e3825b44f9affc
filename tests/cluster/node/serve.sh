# shellcheck shell=bash source-path=SCRIPTDIR
# One connection: the token and a command, each ended by NUL. Answers with the output, \1 and the status.

read -rd '' shown && [[ $shown == "$TOKEN" ]] && read -rd '' command || exit
. ./runtime.sh
(eval "$command") 2>&1 </dev/null
printf '\1%d' $?
