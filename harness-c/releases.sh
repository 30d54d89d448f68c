#!/bin/sh
# usage: releases.sh CRATE OLDEST. Writes its versions into releases.txt, and of rdkafka-sys those of librdkafka.
# cargo cannot list releases, so it resolves ever older ones.
set -eu
: >lib.rs
range=">=$2"
while
    printf '[package]\nname = "probe"\nedition = "2021"\n[workspace]\n[lib]\npath = "lib.rs"\n[dependencies]\n%s = "%s"\n' "$1" "$range" >Cargo.toml
    cargo generate-lockfile
do
    release=$(sed -n "/^name = \"$1\"\$/{n;s/^version = \"\(.*\)\"\$/\1/p;}" Cargo.lock)
    echo "${release#*+}" >>releases.txt
    range=">=$2, <${release%+*}"
done
[ -s releases.txt ]
