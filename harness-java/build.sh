#!/bin/sh
# Builds harness.jar against kafka-clients $FAIRLANE_VERSION.
set -eu
cd "$FAIRLANE_BUILD"

if ! mvn --batch-mode --quiet --file "$FAIRLANE_SOURCE/pom.xml" \
    "-Dkafka.version=$FAIRLANE_VERSION" "-DoutputDirectory=$FAIRLANE_BUILD/lib" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies > maven.log 2>&1; then
    grep -m 1 -o 'ERROR.*' maven.log >&2 || tail -n 5 maven.log >&2
    echo "Maven could not get kafka-clients $FAIRLANE_VERSION. Check that this version exists and that Maven can reach its repository." >&2
    exit 1
fi

# A jar of one's own takes the place of the release's, and keeps that one's dependencies.
if [ -n "${FAIRLANE_LIBRARY:-}" ]; then
    rm lib/kafka-clients-*.jar
    cp "$FAIRLANE_LIBRARY" "lib/$(basename "$(dirname "$FAIRLANE_LIBRARY")").jar"
fi

javac --release 17 -Xlint:all -Werror -proc:none -cp 'lib/*' -d classes "$FAIRLANE_SOURCE"/src/fairlane/*.java
cp "$FAIRLANE_SOURCE/src/simplelogger.properties" classes/

{
    echo 'Main-Class: fairlane.Main'
    echo 'Add-Opens: java.base/java.io'
    echo 'Enable-Native-Access: ALL-UNNAMED'
    echo 'Class-Path: '
    printf '  %s\n' lib/*.jar
} > manifest.txt
# The jar tool, through java: a toolchain promises only java, javac and mvn.
java --module jdk.jartool/sun.tools.jar.Main --create --file harness.jar --manifest manifest.txt -C classes .

# The rehearsal prints the versions. The classes that it loads are archived, so that trials start sooner.
java -XX:+UseG1GC -Xmx512m -XX:+PerfDisableSharedMem -XX:ArchiveClassesAtExit=harness.jsa -Xlog:disable \
    -cp "$FAIRLANE_BUILD/harness.jar" fairlane.Rehearsal > versions.json
