#!/bin/sh
# usage: test.sh KAFKA_VERSION. Runs the unit tests. JUnit never enters the harness's build.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

plugin=org.apache.maven.plugins:maven-dependency-plugin:3.8.1
mvn --batch-mode --quiet "-Dkafka.version=$1" "-DoutputDirectory=$work" \
    -Dartifact=org.junit.platform:junit-platform-console-standalone:1.13.4 "$plugin:copy-dependencies" "$plugin:copy"
javac --release 17 -Xlint:all -Werror -proc:none -cp "$work/*" -d "$work/classes" src/fairlane/*.java test/fairlane/*.java
java -cp "$work/*:$work/classes" org.junit.platform.console.ConsoleLauncher execute \
    --select-package fairlane --fail-if-no-tests --disable-banner --disable-ansi-colors
