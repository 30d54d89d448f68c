#!/bin/sh
set -eu
mvn --batch-mode --no-transfer-progress --file "$FAIRLANE_SOURCE/pom.xml" "-Dkafka.version=$FAIRLANE_VERSION" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
    -DincludeScope=runtime "-DoutputDirectory=$FAIRLANE_BUILD/lib"
mv lib/jolokia-agent-jvm-*.jar jolokia.jar
if [ ! -f "lib/kafka-clients-$FAIRLANE_VERSION.jar" ]; then
    echo "error: Maven put another kafka-clients than $FAIRLANE_VERSION under this broker" >&2
    exit 1
fi
javac --release 17 -Xlint:all,-path -Werror -proc:none -cp "lib/kafka-clients-$FAIRLANE_VERSION.jar" -d classes \
    "$FAIRLANE_SOURCE/PasswordCallbacks.java"
java --module jdk.jartool/sun.tools.jar.Main --create --file lib/fairlane.jar -C classes .
printf '{"kafka": "%s"}\n' "$FAIRLANE_VERSION" > versions.json
