#!/bin/sh
# usage: run.sh BUILD_FOLDER
exec "$1/harness"
