#!/bin/sh
# Prints the newest rdkafka-sys release that holds a given librdkafka, such as 4.10.0+2.12.1.
# usage: sys-release.sh FOLDER LIBRDKAFKA_VERSION [ANOTHER_DEPENDENCY]
#
# cargo cannot list releases, so it resolves ever older ones in a scratch package in FOLDER. That
# works through any mirror. The package is left locked to the release that was found.
set -eu
wanted=$2
mkdir -p "$1"
cd "$1"
: >lib.rs

resolve() {
    cat >Cargo.toml <<END
[package]
name = "probe"
version = "0.0.0"
edition = "2021"
resolver = "3"
[workspace]
[lib]
path = "lib.rs"
[dependencies]
rdkafka-sys = { version = "$1", default-features = false }
$2
END
    cargo generate-lockfile 2>cargo.log
}

range='>=4.3'
seen=
while resolve "$range" "${3:-}"; do
    release=$(sed -n '/^name = "rdkafka-sys"$/{n;s/^version = "\(.*\)"$/\1/p;}' Cargo.lock)
    if [ "${release#*+}" = "$wanted" ]; then
        echo "$release"
        exit 0
    fi
    case "$seen " in *" ${release#*+} "*) ;; *) seen="$seen ${release#*+}" ;; esac
    range=">=4.3, <${release%+*}"
done
if [ -n "$seen" ] && grep -q 'failed to select a version' cargo.log; then
    echo "No such version: librdkafka $wanted. These are available:$seen" >&2
elif known=$(sed -n "s/^candidate versions found which didn't match: //p" cargo.log | grep .); then
    asked=$(sed -n 's/.*for the requirement `\(.*\)`.*/\1/p' cargo.log)
    echo "No such version: $asked. These are available: $known" >&2
else
    cat cargo.log >&2
fi
exit 1
