#!/bin/sh
# Finds or starts a container engine for the tests:  eval "$(scripts/test-engine.sh)"
#
# An engine that already answers is used as it is. Otherwise this starts Debian's Podman (as root), with a
# base image made by debootstrap, so that no image registry is needed. Its state stays in
# $FAIRLANE_TEST_ENGINE, so images are built once, and the service ends by itself when idle.
set -eu

state=${FAIRLANE_TEST_ENGINE:-/var/tmp/fairlane-test-engine}
base=docker.io/library/debian:trixie-slim

fail() {
    echo "No container engine answers, and $1" >&2
    exit 3
}

podman_here() {
    podman --root "$state/root" --runroot "$state/run" "$@"
}

podman_answers() {
    timeout 10 podman --url "$DOCKER_HOST" version >/dev/null 2>&1
}

write_settings() {
    cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=16384:16384", "nproc=16384:16384"]  # Podman's defaults can exceed a host's limits
netns = "host"                                                 # no bridge, no firewall rules
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"                                               # crun refuses hybrid cgroups
END
}

import_base_image() {
    # shellcheck disable=SC2016  # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | grep -m1 '/debian/*$') ||
        fail "apt names no Debian mirror to make a base image from."
    echo "Making the base image with debootstrap" >&2
    # A folder left by an interrupted debootstrap may still have /proc mounted, so none is reused.
    tree=$(mktemp -d "$state/base.XXXXXX")
    chmod 755 "$tree"
    debootstrap --variant=minbase --include=ca-certificates trixie "$tree" "$mirror" >"$state/debootstrap.log" 2>&1 ||
        fail "debootstrap failed: see $state/debootstrap.log"
    rm -f "$tree"/var/cache/apt/archives/*.deb
    tar -C "$tree" -cf "$state/base.tar" .
    podman_here import --quiet "$state/base.tar" "$base" >&2
    rm -rf --one-file-system "$tree" "$state/base.tar"
}

start_service() {
    rm -f "$state/api.sock"
    cd "$state" # Podman leaves a file named oom where it was started
    setsid podman --root "$state/root" --runroot "$state/run" system service --time 600 "$DOCKER_HOST" \
        </dev/null >"$state/service.log" 2>&1 9>&- &
    for _ in $(seq 100); do
        podman_answers && return
        sleep 0.2
    done
    fail "Podman did not start: see $state/service.log"
}

if [ "${DOCKER_HOST:-}" != "unix://$state/api.sock" ] && timeout 10 docker version >/dev/null 2>&1; then
    exit 0
fi

for program in podman runc debootstrap; do
    command -v "$program" >/dev/null ||
        fail "$program is missing: apt-get install --no-install-recommends podman runc debootstrap"
done
[ "$(id -u)" = 0 ] || fail "only root can start the tests' Podman."

[ -d "$state" ] || mkdir -m 711 "$state"
[ "$(stat -c %u "$state")" = 0 ] || fail "$state belongs to another user: set FAIRLANE_TEST_ENGINE."
exec 9>"$state/lock"
flock 9

export CONTAINERS_CONF="$state/containers.conf" DOCKER_HOST="unix://$state/api.sock"
write_settings
podman_here image exists "$base" || import_base_image
podman_answers || start_service

echo "export DOCKER_HOST='$DOCKER_HOST'"
