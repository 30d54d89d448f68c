#!/bin/sh
# Fails, with the install command, unless librdkafka can be built with all codecs and TLS.
# Without this, its configure script would quietly leave gzip out.
set -eu

missing() {
    echo "$1 is missing. On Debian or Ubuntu: sudo apt-get install $2. Or use --runtime docker." >&2
    exit 1
}

for need in cargo:cargo cc:build-essential c++:build-essential make:build-essential \
    pkg-config:pkg-config python3:python3; do
    command -v "${need%:*}" >/dev/null || missing "The program ${need%:*}" "${need#*:}"
done
if [ "$(cargo --version | cut -d. -f2)" -lt 85 ]; then
    echo "$(cargo --version) is too old. Install 1.85 or later with rustup, or use --runtime docker." >&2
    exit 1
fi
for need in openssl/ssl.h:libssl-dev zlib.h:zlib1g-dev zstd.h:libzstd-dev; do
    # shellcheck disable=SC2086 # CFLAGS holds several words
    echo "#include <${need%:*}>" | cc ${CFLAGS:-} -E - >/dev/null 2>&1 ||
        missing "The header ${need%:*}" "${need#*:}"
done
