#!/bin/sh
# usage: run.sh BUILD LIBRARY. -I keeps the user's PYTHON* variables and packages out of the measurement.
exec "$1/venv/bin/python" -I -m fairlane_harness "$2"
