#!/bin/sh
# usage: build.sh LIBRARY [PACKAGE]... Makes a virtualenv that holds the library at $FAIRLANE_VERSION
# or from $FAIRLANE_LIBRARY, the further packages and the harness. LIBRARY can end in [extras].
set -eu
requirement=$1 library=${1%%\[*}
shift
python=$FAIRLANE_BUILD/venv/bin/python

wanted=$requirement==$FAIRLANE_VERSION
if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    # With its name, pip refuses the source of another library.
    wanted="$requirement @ $(python3 -I -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$FAIRLANE_LIBRARY")"
    rm -rf "$FAIRLANE_LIBRARY/build" # setuptools would pack what an earlier build left
fi

python3 -m venv "$FAIRLANE_BUILD/venv"
if ! "$python" -I -m pip install --quiet --no-input --disable-pip-version-check "$wanted" "$@"; then
    [ -n "${FAIRLANE_LIBRARY:-}" ] ||
        echo "pip could not install $library $FAIRLANE_VERSION. Check that this version exists and that pip can reach its index." >&2
    exit 1
fi

packages=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R "$FAIRLANE_SOURCE/fairlane_harness" "$packages/"
"$python" -I -m compileall -q -f "$packages/fairlane_harness"
if ! "$python" -I -m fairlane_harness.versions "$library" > "$FAIRLANE_BUILD/versions.json"; then
    [ -n "${FAIRLANE_LIBRARY:-}" ] ||
        echo "$library $FAIRLANE_VERSION is installed, but cannot be loaded on $(python3 -V). Choose a newer version of it." >&2
    exit 1
fi
