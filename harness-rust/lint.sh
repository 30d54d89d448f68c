#!/bin/sh
# Checks formatting and runs clippy, without compiling librdkafka.
set -eu
cd "$(dirname "$0")"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/fairlane-clippy}"

cargo fmt --check
# Clippy links nothing, so cargo can skip the build script that compiles librdkafka.
host=$(rustc -vV | sed -n 's/^host: //p')
cargo clippy --locked --all-targets --config "target.$host.rdkafka.rustc-link-lib=[]" -- -D warnings
