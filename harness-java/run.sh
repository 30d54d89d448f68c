#!/bin/sh
# usage: run.sh BUILD PROFILE [JVM_FLAG]... A flag overrides the defaults, since the last one wins.
set -eu
build=$1
profile=$2
shift 2

# A JVM on one CPU would pick the serial collector, and one with two collectors named does not start.
collector=-XX:+UseG1GC
# The heap is of one size, so that it never grows in a window: a lone -Xms or -Xmx sets both.
heap=512m
touch=-XX:+AlwaysPreTouch
# In a pod the JVM chooses by the limits, as it does on Kubernetes.
[ -z "${FAIRLANE_POD:-}" ] || collector= heap= touch=
for flag do
    case $flag in
        -XX:+UseSerialGC | -XX:+UseParallelGC | -XX:+UseZGC | -XX:+UseShenandoahGC | -XX:+UseEpsilonGC) collector= ;;
        -Xms* | -Xmx*) heap=${flag#-Xm?} ;;
        -XX:InitialHeapSize=* | -XX:MaxHeapSize=*) heap=${flag#*=} ;;
        -XX:MaxRAMPercentage=* | -XX:InitialRAMPercentage=*) heap= ;;
    esac
done

# The protocol goes out on descriptor 3, so that whatever the JVM logs or prints lands on standard error.
exec java $collector ${heap:+"-Xms$heap" "-Xmx$heap"} $touch \
    -XX:+PerfDisableSharedMem -XX:+ExitOnOutOfMemoryError "-XX:SharedArchiveFile=$build/harness.jsa" \
    "-Djava.library.path=$build/native" "-Dorg.xerial.snappy.lib.path=$build/native" \
    "-Dfairlane.profile=$profile" "$@" -jar "$build/harness.jar" 3>&1 1>&2
