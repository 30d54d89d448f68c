#!/bin/sh
# Writes the versions of kafka-clients into releases.txt. Maven fetches their list to resolve RELEASE.
set -eu
mvn --batch-mode --quiet --update-snapshots org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get \
    -Dartifact=org.apache.kafka:kafka-clients:RELEASE:pom -Dtransitive=false
grep -ho '<version>[^<]*' "$HOME"/.m2/repository/org/apache/kafka/kafka-clients/maven-metadata-*.xml | cut -d'>' -f2 >releases.txt
