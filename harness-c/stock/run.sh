#!/bin/sh
# usage: run.sh BUILD_FOLDER
exec python3 -B -E -S "$(dirname "$0")/adapter.py" "$1"
