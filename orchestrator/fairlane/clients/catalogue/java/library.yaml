name: java
title: Apache Kafka's Java client
default_version: 4.3.1
oldest_version: 2.2.0 # the first with close(Duration)
toolchain: java
source: harness-java
build: [sh, "{source}/build.sh"]
releases: [sh, "{source}/releases.sh"]
run: [sh, "{source}/run.sh", "{build}", "{profile}", "{jvm_flags}"]
jit: true
null_client: true
features: [groups, bursts, repeats, turns, headers, topics, outstanding, work, audit, leave, reuse, source, tokens, transactions, pipeline]
features_since: {pipeline: 2.5.0}
options:
  jvm_flags: {use: command, default: [], help: "Flags for the JVM, such as [-Xms2g, -Xmx2g]"}
  jdk: {use: toolchain, default: null, help: "The JDK's major version; by default the host's"}
  profile: {use: command, default: false, help: "Keep a Flight Recorder file; the trial enters no verdict"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: [jvm, {"kafka-producer-|kafka-coordinat|consumer_backgr": network}]
settings: java
settings_version: version
usage: {abilities: {}}
hypotheses: java
tuning: java
