#!/bin/sh
# usage: build.sh PACKAGE. Compiles the harness, with PACKAGE at $FAIRLANE_VERSION, or from $FAIRLANE_LIBRARY.
set -eu
package=$1
cd "$FAIRLANE_SOURCE"
version_of() { node -p "require('./node_modules/$1/package.json').$2"; }

# Prints the path of a tarball.
pack() (
    cd "$FAIRLANE_LIBRARY"
    [ "$(node -p "require('./package.json').name")" = "$package" ] || { echo "error: the source is not the package $package" >&2; exit 1; }
    if [ ! -f binding.gyp ] && [ -d src ] && [ "$(node -p "'build' in (require('./package.json').scripts ?? {})")" = true ]; then
        { npm install --include=dev --ignore-scripts --no-audit --no-fund && npm run build; } >&2 || exit 1
    fi
    npm pkg delete scripts.prepare # `npm pack` runs it even with --ignore-scripts
    tarball=$(npm pack --ignore-scripts --silent) && echo "$PWD/$tarball"
)

# With an exact version and --engine-strict, npm fails where it would otherwise take an older library.
options="--ignore-scripts --engine-strict --omit=dev --no-audit --no-fund"
# shellcheck disable=SC2086 # it holds several words
{
    npm ci $options
    if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
        [ -f "$FAIRLANE_LIBRARY" ] || FAIRLANE_LIBRARY=$(pack)
        npm install $options "$package@file:$FAIRLANE_LIBRARY"
        export npm_config_build_from_source=true
    elif [ "$(version_of "$package" version)" != "$FAIRLANE_VERSION" ]; then
        npm install $options "$package@$FAIRLANE_VERSION"
    fi
}
npx tsc --noCheck
rm -rf node_modules/typescript node_modules/.bin/tsc node_modules/.bin/tsserver

native=
if [ -f "node_modules/$package/binding.gyp" ]; then
    sh build-addon.sh "$package"
    native=", \"librdkafka\": \"$(version_of "$package" librdkafka)\""
fi
node --input-type=module -e "import '$package'"
printf '{"%s": "%s"%s}\n' "$package" "$(version_of "$package" version)" "$native" >"$FAIRLANE_BUILD/versions.json"
