#!/bin/sh
# Builds `harness` and `bare` in $FAIRLANE_BUILD, on rdkafka $FAIRLANE_VERSION and librdkafka
# $FAIRLANE_OPTION_LIBRDKAFKA, or on the crate in $FAIRLANE_LIBRARY. It edits its own copy of Cargo.toml.
set -eu
cd "$FAIRLANE_SOURCE"
sh check-tools.sh
work=$FAIRLANE_BUILD/work
librdkafka=${FAIRLANE_OPTION_LIBRDKAFKA:-2.12.1}

locked() {
    sed -n "/^name = \"$1\"\$/{n;s/^version = \"\(.*\)\"\$/\1/p;}" Cargo.lock
}

sys=$(locked rdkafka-sys)
if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    if [ -d "$FAIRLANE_LIBRARY/rdkafka-sys" ] && [ ! -f "$FAIRLANE_LIBRARY/rdkafka-sys/librdkafka/configure" ]; then
        echo "error: the source lacks librdkafka. Run in it: git submodule update --init" >&2
        exit 1
    fi
    sed -i "/^rdkafka = /s|version = \"[^\"]*\"|path = \"../${FAIRLANE_LIBRARY##*/}\"|" Cargo.toml
    cargo metadata --format-version 1 >/dev/null # updates no more of the lock file than it must
elif [ "$(locked rdkafka)" != "$FAIRLANE_VERSION" ] || [ "${sys#*+}" != "$librdkafka" ]; then
    pin="version = \"=$FAIRLANE_VERSION\""
    sys=$(sh sys-release.sh "$work/probe" "$librdkafka" "rdkafka = { $pin, default-features = false }")
    sed -i "/^rdkafka = /s/version = \"[^\"]*\"/$pin/" Cargo.toml
    cargo update rdkafka
    cargo update rdkafka-sys --precise "$sys"
fi

cargo build --release --locked --target-dir "$work/target"
cp "$work/target/release/fairlane-harness" "$FAIRLANE_BUILD/harness"
cp "$work/target/release/bare" "$FAIRLANE_BUILD/"
"$FAIRLANE_BUILD/harness" --versions >"$FAIRLANE_BUILD/versions.json"
rm -rf "$work"
