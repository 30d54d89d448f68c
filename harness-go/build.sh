#!/bin/sh
# usage: build.sh MODULE PROGRAM. Builds the folder PROGRAM against MODULE at $FAIRLANE_VERSION.
set -eu
module=$1 program=$2
export CGO_ENABLED=0 GOWORK=off GOFLAGS="-mod=mod -modcacherw -buildvcs=false -trimpath"
cd "$FAIRLANE_SOURCE"

# `go get` refuses a version that another module rules out, and so never builds a different one.
[ "$(go list -m -f '{{.Version}}' "$module")" = "v$FAIRLANE_VERSION" ] || go get "$module@v$FAIRLANE_VERSION"
go mod download "$module"

# A file tagged has_NAME is left out where this version lacks the function NAME.
folder=$(go list -m -f '{{.Dir}}' "$module") tags=
for name in $(sed -n 's|^//go:build has_||p' "$program"/*.go); do
    if grep -rqs --include='*.go' "^func $name(" "$folder"; then tags="$tags,has_$name"; fi
done

go build -tags "${tags#,}" -o "$FAIRLANE_BUILD/harness" "./$program"
printf '{"%s": "%s", "go": "%s"}\n' "${module##*/}" \
    "$(go list -m -f '{{.Version}}' "$module" | cut -c2-)" "$(go env GOVERSION | cut -c3-)" >"$FAIRLANE_BUILD/versions.json"
