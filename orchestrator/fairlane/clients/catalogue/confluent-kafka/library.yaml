name: confluent-kafka
title: Confluent's Python client, on librdkafka
default_version: 2.16.2
oldest_version: 2.0.2 # the first with wheels for Python 3.11
toolchain: python
source: harness-python
build: [sh, "{source}/build.sh", confluent-kafka]
releases: [sh, "{source}/releases.sh", confluent-kafka]
run: [sh, "{source}/run.sh", "{build}", confluent-kafka]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {use: job, default: 500, least: 1, help: The most records that one call takes}
  api: {default: poll, choices: [poll, iterator], help: "poll takes many records a call, and iterator one"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: librdkafka
settings: librdkafka
settings_version: version
usage:
  causes:
    keys: >-
      librdkafka's default `partitioner` is `consistent_random`, a CRC-32 (`rdkafka_conf.c`). Set `murmur2_random`.
  abilities: {GSSAPI: not in its Linux wheels; build it from source}
hypotheses: librdkafka
tuning: librdkafka
