#!/bin/sh
# usage: releases.sh LIBRARY. Writes its versions into releases.txt.
set -eu
python3 -m venv venv
venv/bin/python -I -m pip index versions --no-input --disable-pip-version-check "$1" >answer.txt
sed -n 's/^Available versions: //p' answer.txt >releases.txt
