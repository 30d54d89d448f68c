#!/bin/sh
# Builds `harness` and `rdkafka_performance` on librdkafka $FAIRLANE_VERSION, or on the tree in $FAIRLANE_LIBRARY.
set -eu
sh "$FAIRLANE_SOURCE/check-tools.sh"
work=$FAIRLANE_BUILD/work
rm -rf "$work"

if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    [ -f "$FAIRLANE_LIBRARY/src/rdkafka.h" ] || { echo "error: the source is not librdkafka's tree" >&2; exit 1; }
    mkdir "$work"
    cp -R "$FAIRLANE_LIBRARY" "$work/librdkafka"
    find "$work" \( -name '*.[oad]' -o -name config.cache \) -type f -delete # of an earlier build
else
    # The rdkafka-sys package holds librdkafka's whole source, and cargo honours the user's mirror.
    sh "$FAIRLANE_SOURCE/sys-release.sh" "$work/probe" "$FAIRLANE_VERSION"
    cd "$work/probe"
    cargo metadata --format-version 1 >metadata.json
    package=$(python3 -c '
import json, os
packages = json.load(open("metadata.json"))["packages"]
print(next(os.path.dirname(p["manifest_path"]) for p in packages if p["name"] == "rdkafka-sys"))')
    cp -R "$package/librdkafka" "$work/librdkafka"
fi

# The options that rdkafka-sys gives it in the Rust harness, and so the same optimisation.
cd "$work/librdkafka"
bash ./configure --no-download --enable-ssl --enable-zstd --disable-gssapi --disable-curl --disable-lz4-ext
if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    # The library itself then tells what it was built from.
    printf '#undef LIBRDKAFKA_GIT_VERSION\n#define LIBRDKAFKA_GIT_VERSION "%s"\n' "${FAIRLANE_LIBRARY##*/}" >>config.h
fi
make -j "$(nproc)" -C src librdkafka.a
make -C examples rdkafka_performance
cp examples/rdkafka_performance "$FAIRLANE_BUILD/"

# The archive also has the cJSON that the harness uses.
libraries=$(sed -n 's/^LIBS+=//p' Makefile.config)
# shellcheck disable=SC2086 # these hold several words
cc -std=gnu11 -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -isystem src ${CFLAGS:-} \
    -o "$FAIRLANE_BUILD/harness" "$FAIRLANE_SOURCE"/src/*.c src/librdkafka.a ${LDFLAGS:-} $libraries

cd "$FAIRLANE_BUILD"
./harness --versions >versions.json
rm -rf "$work"
