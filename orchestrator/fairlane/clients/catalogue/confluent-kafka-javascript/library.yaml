name: confluent-kafka-javascript
title: Confluent's JavaScript client, on librdkafka
default_version: 1.11.1
oldest_version: 1.3.0 # the first that compiles for Node.js 24
toolchain: node
source: harness-node
build: [sh, "{source}/build.sh", "@confluentinc/kafka-javascript"]
releases: [sh, -c, "npm view @confluentinc/kafka-javascript versions >releases.txt"]
run: [node, "{node_flags}", "{source}/dist/main.js", confluent]
jit: true
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 500, least: 1, help: The most records that one call takes}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
  node_flags: {use: command, default: [], help: "Flags for Node.js, such as [--max-semi-space-size=64]"}
threads: [node, librdkafka]
settings: librdkafka
usage:
  causes:
    keys: >-
      librdkafka's default `partitioner` is `consistent_random`, a CRC-32 (`rdkafka_conf.c`). Set `murmur2_random`.
  abilities: {GSSAPI: only if built with CKJS_LINKING=dynamic}
  # A kafkaJS block sets this alias, which then overrides max.partition.fetch.bytes.
  names: {fetch.message.max.bytes: {to: max.partition.fetch.bytes}}
  block:
    key: kafkaJS
    help: takes these settings outside any kafkaJS block. One that holds anything, even brokers, changes its defaults
    names:
      brokers: {to: bootstrap.servers}
      groupId: {to: group.id}
      acks: {to: acks}
      idempotent: {to: enable.idempotence}
      compression: {to: compression.type}
      maxInFlightRequests: {to: max.in.flight.requests.per.connection}
      requestTimeout: {to: socket.timeout.ms}
      metadataMaxAge: {to: topic.metadata.refresh.interval.ms}
      retry.retries: {to: retries}
      retry.initialRetryTime: {to: retry.backoff.ms}
      retry.maxRetryTime: {to: retry.backoff.max.ms}
      minBytes: {to: fetch.min.bytes}
      maxBytes: {to: max.partition.fetch.bytes} # and its default overrides maxBytesPerPartition
      maxWaitTimeInMs: {to: fetch.wait.max.ms}
      readUncommitted: {to: isolation.level, values: {true: read_uncommitted, false: read_committed}}
      autoCommit: {to: enable.auto.commit}
      autoCommitInterval: {to: auto.commit.interval.ms}
    defaults:
      produce:
        partitioner: murmur2_random
        retries: 5
        retry.backoff.ms: 300
        retry.backoff.max.ms: 30000
        socket.timeout.ms: 30000
      consume: {max.partition.fetch.bytes: 10485760, socket.timeout.ms: 30000}
hypotheses: librdkafka
tuning: librdkafka
