#!/bin/sh
# Checks the Go harnesses' format, and runs go vet with every optional file.
set -eu
cd "$(dirname "$0")"
unformatted=$(gofmt -l .)
[ -z "$unformatted" ] || { echo "Run gofmt -w on: $unformatted" >&2; exit 1; }
go vet -trimpath -tags "$(sed -n 's|^//go:build ||p' ./*/*.go | paste -sd, -)" ./...
