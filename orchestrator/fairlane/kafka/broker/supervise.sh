#!/bin/sh
# Takes the arguments of run.sh. It stays while its node is down, and with it the storage, in a container too.
# USR1 kills the node, USR2 shuts it down, and ALRM starts it again. If the node ends by itself, so does this.
trap 'planned=yes; kill -s KILL "$node"' USR1
trap 'planned=yes; kill -s TERM "$node"' USR2
trap 'returns=yes' ALRM
while :; do
    planned='' returns=''
    sh "$(dirname "$0")/run.sh" "$@" &
    node=$!
    while :; do # a signal ends a wait early
        wait "$node"
        code=$?
        kill -s 0 "$node" 2>/dev/null || break
    done
    [ -n "$planned" ] || exit "$code"
    while [ -z "$returns" ]; do sleep 0.1; done
done
