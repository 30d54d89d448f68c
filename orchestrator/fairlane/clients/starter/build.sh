#!/bin/sh
# Runs once for each version and state of this folder, and puts what the harness needs in $FAIRLANE_BUILD.
set -eu
python3 -m venv "$FAIRLANE_BUILD/venv"
"$FAIRLANE_BUILD/venv/bin/python" -m pip install --quiet --disable-pip-version-check "confluent-kafka==$FAIRLANE_VERSION"
