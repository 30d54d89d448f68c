#!/bin/sh
# usage: build.sh PACKAGE. Compiles the harness, with PACKAGE at $FAIRLANE_VERSION.
set -eu
package=$1
cd "$FAIRLANE_SOURCE"
version_of() { node -p "require('./node_modules/$1/package.json').$2"; }

# With an exact version and --engine-strict, npm fails where it would otherwise take an older library.
options="--ignore-scripts --engine-strict --omit=dev --no-audit --no-fund"
# shellcheck disable=SC2086 # it holds several words
{
    npm ci $options
    [ "$(version_of "$package" version)" = "$FAIRLANE_VERSION" ] || npm install $options "$package@$FAIRLANE_VERSION"
}
npx tsc --noCheck
rm -rf node_modules/typescript node_modules/.bin/tsc node_modules/.bin/tsserver

native=
if [ -f "node_modules/$package/binding.gyp" ]; then
    sh build-addon.sh "$package"
    native=", \"librdkafka\": \"$(version_of "$package" librdkafka)\""
fi
printf '{"%s": "%s"%s}\n' "$package" "$(version_of "$package" version)" "$native" >"$FAIRLANE_BUILD/versions.json"
