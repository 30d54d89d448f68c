#!/bin/sh
# run.sh BUILD PROPERTIES CLUSTER_ID HEAP_BYTES METRICS_PORT: formats $FAIRLANE_STORAGE and becomes the broker.
set -eu
cd "$1"
properties="$FAIRLANE_STORAGE/server.properties"
common="-XX:-UsePerfData -Djava.net.preferIPv4Stack=true -Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

if [ ! -f "$properties" ]; then # or else the node returns after a fault
    (umask 077; touch "$properties")
    { cat "$2"; echo "log.dirs=$FAIRLANE_STORAGE/data"; } > "$properties"
    java $common -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp 'lib/*' \
        kafka.tools.StorageTool format -t "$3" -c "$properties"
fi

# The collector's settings are those of Kafka's own start script.
exec java $common "-Xms$4" "-Xmx$4" -XX:+AlwaysPreTouch -XX:+ExitOnOutOfMemoryError \
    -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 \
    -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Dorg.slf4j.simpleLogger.showDateTime=true \
    "-javaagent:jolokia.jar=host=127.0.0.1,port=$5,discoveryEnabled=false,policyLocation=file:src/read-only.xml" \
    -cp 'lib/*' kafka.Kafka "$properties"
