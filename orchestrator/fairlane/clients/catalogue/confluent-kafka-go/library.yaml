name: confluent-kafka-go
title: Confluent's Go client, on librdkafka
default_version: 2.15.0
oldest_version: 2.3.0
toolchain: go
source: harness-go
build: [sh, "{source}/build.sh", github.com/confluentinc/confluent-kafka-go/v2, confluent]
releases: [sh, -c, "go list -m -versions github.com/confluentinc/confluent-kafka-go/v2 >releases.txt"]
run: ["{build}/harness"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 500, least: 1, help: The most calls of Poll that make one poll}
  gogc: {default: 100, least: -1, help: "Go's GOGC, the heap's growth in percent between collections"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: librdkafka
# By default each delivery report holds a copy of its key and value, which no other library makes.
harness_values: {produce: {go.delivery.report.fields: none}}
settings: [librdkafka, {produce: {defaults: {go.delivery.report.fields: "key,value"}}}]
settings_version: version
usage:
  causes:
    keys: >-
      librdkafka's default `partitioner` is `consistent_random`, a CRC-32 (`rdkafka_conf.c`). Set `murmur2_random`.
  abilities: {GSSAPI: "on Linux, only with -tags dynamic"}
hypotheses: librdkafka
tuning: librdkafka
