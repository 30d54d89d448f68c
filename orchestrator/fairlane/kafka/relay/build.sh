#!/bin/sh
set -eu
cd "$FAIRLANE_SOURCE"
CGO_ENABLED=0 GOWORK=off GOFLAGS="-modcacherw -buildvcs=false -trimpath" go build -o "$FAIRLANE_BUILD/relay" .
printf '{"go": "%s"}\n' "$(go env GOVERSION | cut -c3-)" >"$FAIRLANE_BUILD/versions.json"
