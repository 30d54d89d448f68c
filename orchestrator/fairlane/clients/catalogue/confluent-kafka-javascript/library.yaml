name: confluent-kafka-javascript
title: Confluent's JavaScript client, on librdkafka
default_version: 1.11.1
oldest_version: 1.3.0 # the first that compiles for Node.js 24
toolchain: node
source: harness-node
build: [sh, "{source}/build.sh", "@confluentinc/kafka-javascript"]
run: [node, "{node_flags}", "{source}/dist/main.js", confluent]
jit: true
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit]
options:
  poll_batch: {default: 500, least: 1, help: The most records that one call takes}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
  node_flags: {use: command, default: [], help: "Flags for Node.js, such as [--max-semi-space-size=64]"}
threads: [node, librdkafka]
settings: librdkafka
hypotheses: librdkafka
tuning: librdkafka
