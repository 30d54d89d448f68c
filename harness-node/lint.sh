#!/bin/sh
# Checks the Node.js harness's format and types, and lints it. With --test, runs its unit tests instead.
set -eu
cd "$(dirname "$0")"
[ "${1:-}" != --test ] || exec node --test --test-reporter=tap 'src/**/*.test.ts'
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --loglevel=error
npx prettier --log-level=warn --check src
npx tsc --noEmit
npx eslint src
