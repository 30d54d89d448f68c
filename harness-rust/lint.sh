#!/bin/sh
# Checks formatting and runs clippy, without compiling librdkafka. With --test, runs the unit tests instead.
set -eu
cd "$(dirname "$0")"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/fairlane-clippy}"

# Neither clippy nor the tests call librdkafka, so cargo can skip the build script that compiles it.
host=$(rustc -vV | sed -n 's/^host: //p')
skip="target.$host.rdkafka.rustc-link-lib=[]"
if [ "${1:-}" = --test ]; then
    exec cargo test --locked --lib --config "$skip"
fi
cargo fmt --check
cargo clippy --locked --all-targets --config "$skip" -- -D warnings
