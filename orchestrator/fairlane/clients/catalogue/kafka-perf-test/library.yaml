name: kafka-perf-test
title: Kafka's producer and consumer perf tests
default_version: 4.3.1
oldest_version: 3.5.0 # the first with ConsumerPerformance in kafka-tools
toolchain: java
source: harness-java
build: [sh, "{source}/stock/build.sh"]
run: [sh, "{source}/run.sh", "{build}/stock", "{profile}", "{jvm_flags}"]
jit: true
hashed: false
options:
  jvm_flags: {use: command, default: [], help: "As for java, with the same defaults"}
  jdk: {use: toolchain, default: null, help: "As for java"}
  profile: {use: command, default: false, help: "As for java"}
threads: [jvm, {"kafka-producer-|kafka-coordinat|consumer_backgr": network}]
settings: [java, {consume: {rules: {check.crcs: {fixed: false}}}}]
settings_version: version
