#!/bin/sh
# Builds the harness, and in stock/ a harness.jar that runs Kafka's perf tools, for the same run.sh.
set -eu
sh "$FAIRLANE_SOURCE/build.sh"
mkdir -p "$FAIRLANE_BUILD/stock"
cd "$FAIRLANE_BUILD/stock"

mvn --batch-mode --quiet --file "$FAIRLANE_SOURCE/stock/pom.xml" \
    "-Dkafka.version=$FAIRLANE_VERSION" "-DoutputDirectory=$PWD/lib" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
javac --release 17 -Xlint:all -Werror -proc:none -cp '../classes:../lib/*:lib/*' -d classes \
    "$FAIRLANE_SOURCE"/stock/*.java

{
    echo 'Main-Class: fairlane.StockMain'
    echo 'Add-Opens: java.base/java.io'
    echo 'Class-Path: ../harness.jar'
    printf '  %s\n' lib/*.jar
} > manifest.txt
java --module jdk.jartool/sun.tools.jar.Main --create --file harness.jar --manifest manifest.txt -C classes .
# run.sh expects beside the jar what the rehearsal leaves: a class archive and the codecs' libraries.
java -XX:+UseG1GC -Xmx512m -XX:+PerfDisableSharedMem -XX:ArchiveClassesAtExit=harness.jsa -Xlog:disable \
    -cp "$PWD/harness.jar" fairlane.Rehearsal > /dev/null
