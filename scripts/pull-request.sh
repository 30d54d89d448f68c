#!/bin/sh
# usage: pull-request.sh build|compare. The steps of action.yml, whose inputs it takes from the environment.
# `compare` exits with the gate's code, and writes into $GITHUB_STEP_SUMMARY.
set -eu
step=$1
: "${LIBRARY:?name the library}" "${BASE:?name the commit to compare with; only a pull request has one of its own}"
: "${CHECKOUT:=.}" "${STUDY:=pull-request}" "${BUDGET:=8m}"
product=$(cd "$(dirname "$0")/.." && pwd)
work=${RUNNER_TEMP:?name a folder for the results}/fairlane
export FAIRLANE_CACHE="${FAIRLANE_CACHE:-$work/cache}"

make --silent --directory "$product" setup
fairlane=$product/.venv/bin/fairlane
quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/''/g")"; } # for YAML

# A checkout of a pull request is shallow.
git -C "$CHECKOUT" rev-parse --quiet --verify --end-of-options "$BASE^{commit}" >/dev/null ||
    git -C "$CHECKOUT" fetch --quiet --depth=1 -- origin "$BASE"
set -- --set "clients.base.library=$(quoted "$LIBRARY")" \
    --set "clients.base.source={git: $(quoted "$CHECKOUT"), ref: $(quoted "$BASE")}" \
    --set "clients.change.source=$(quoted "$CHECKOUT")" -- "$STUDY"

[ "$step" = compare ] || exec "$fairlane" build "$@"

rm -rf "$work/run"
# After a failed trial, which is exit 1, the gate says what that means.
"$fairlane" run --budget "$BUDGET" --out "$work/run" "$@" || { code=$?; [ $code = 1 ] || exit $code; }
"$fairlane" report "$work/run" --out "$work/summary.md"
cat "$work/summary.md" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exec "$fairlane" gate "$work/run"
