#!/bin/sh
# usage: build-addon.sh PACKAGE. Fetches Confluent's own binary, or compiles one where that is out of reach.
set -eu
folder=node_modules/$1
# Its static build would download OpenSSL and the codecs, and node-gyp the headers that lie beside node.
npm_config_nodedir=$(node -p "path.resolve(process.execPath, '../..')")
export CKJS_LINKING=dynamic npm_config_nodedir
export CXXFLAGS="${CXXFLAGS:-} -idirafter $npm_config_nodedir/include" # for a Node.js that shares its libuv
npm rebuild --foreground-scripts --ignore-scripts=false "$1"

# librdkafka's configure script quietly leaves out what it lacks the headers for.
features=$(node -p "require('$1').features")
for need in ssl:libssl-dev gzip:zlib1g-dev zstd:libzstd-dev; do
    case $features in *"'${need%:*}'"*) continue ;; esac
    echo "error: librdkafka was built without ${need%:*}. On Debian or Ubuntu: sudo apt-get install ${need#*:}" >&2
    exit 1
done
find "$folder/deps/librdkafka" -mindepth 1 ! -name CONFIGURATION.md -delete
rm -rf "$folder/build/Release/obj.target" "$folder"/build/deps/*.a
