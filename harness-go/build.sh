#!/bin/sh
# usage: build.sh MODULE PROGRAM. Builds the folder PROGRAM against MODULE at $FAIRLANE_VERSION, or in $FAIRLANE_LIBRARY.
set -eu
module=$1 program=$2
export CGO_ENABLED=0 GOWORK=off GOFLAGS="-mod=mod -modcacherw -buildvcs=false -trimpath"
cd "$FAIRLANE_SOURCE"
if grep -qs '^import "C"' "${program#bare/}"/*.go; then
    command -v cc >/dev/null || { echo "error: $module needs a C compiler. On Debian or Ubuntu: sudo apt-get install gcc" >&2; exit 1; }
    CGO_ENABLED=1
fi

if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    module_in() { sed -n 's/^module *//p' "$1" | tr -d '"\r'; }
    [ "$(module_in "$FAIRLANE_LIBRARY/go.mod")" = "$module" ] || { echo "error: the source is not the module $module" >&2; exit 1; }
    # A repository can hold further modules that the library is made of.
    find "$FAIRLANE_LIBRARY" -name go.mod | while read -r file; do
        case $(module_in "$file") in "$module" | "$module"/*) go mod edit -replace "$(module_in "$file")=${file%/go.mod}" ;; esac
    done
    version=source
else
    # `go get` refuses a version that another module rules out, and so never builds a different one.
    [ "$(go list -m -f '{{.Version}}' "$module")" = "v$FAIRLANE_VERSION" ] || go get "$module@v$FAIRLANE_VERSION"
    go mod download "$module"
    version=$(go list -m -f '{{.Version}}' "$module" | cut -c2-)
fi

# A file tagged has_NAME is left out where this version lacks the function NAME.
folder=$(go list -m -f '{{.Dir}}' "$module") tags=
for name in $(sed -n 's|^//go:build has_||p' "$program"/*.go); do
    if grep -rqs --include='*.go' "^func $name(" "$folder"; then tags="$tags,has_$name"; fi
done

# Functions start on cache lines, or an unrelated edit would move a library's loops, and its speed by 5%.
go build -ldflags=-funcalign=64 -tags "${tags#,}" -o "$FAIRLANE_BUILD/harness" "./$program"
printf '{"%s": "%s", "go": "%s"}\n' "$(basename "${module%/v[0-9]}")" \
    "$version" "$(go env GOVERSION | cut -c3-)" >"$FAIRLANE_BUILD/versions.json"
