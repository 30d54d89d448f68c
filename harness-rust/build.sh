#!/bin/sh
# Builds `harness` and `bare` in $FAIRLANE_BUILD, on rdkafka $FAIRLANE_VERSION and librdkafka
# $FAIRLANE_OPTION_LIBRDKAFKA. For other versions than the lock file's, it edits its copy of the source.
set -eu
cd "$FAIRLANE_SOURCE"
sh check-tools.sh
work=$FAIRLANE_BUILD/work
librdkafka=${FAIRLANE_OPTION_LIBRDKAFKA:-2.12.1}

locked() {
    sed -n "/^name = \"$1\"\$/{n;s/^version = \"\(.*\)\"\$/\1/p;}" Cargo.lock
}

sys=$(locked rdkafka-sys)
if [ "$(locked rdkafka)" != "$FAIRLANE_VERSION" ] || [ "${sys#*+}" != "$librdkafka" ]; then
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
