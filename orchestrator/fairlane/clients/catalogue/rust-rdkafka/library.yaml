name: rust-rdkafka
title: The rdkafka crate, on librdkafka
default_version: 0.39.0
oldest_version: 0.33.0 # the first with seek_partitions
toolchain: rust
source: harness-rust
build: [sh, "{source}/build.sh"]
releases: [sh, "{source}/releases.sh", rdkafka, "0.30"]
run: [sh, "{source}/run.sh", "{build}"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  librdkafka: {use: build, default: 2.12.1, oldest: 1.9.2, help: The librdkafka version that is compiled in}
  poll_batch: {use: job, default: 500, least: 1, help: The most records that one poll takes}
  batch_call: {use: job, default: false, help: "Poll by librdkafka's batch call, which the crate does not offer"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: librdkafka
settings: librdkafka
settings_version: librdkafka
usage:
  causes:
    keys: >-
      librdkafka's default `partitioner` is `consistent_random`, a CRC-32 (`rdkafka_conf.c`). Set `murmur2_random`.
  abilities:
    zstd: with the feature zstd
    TLS certificates: &ssl with the feature ssl
    SCRAM-SHA-256: *ssl
    SCRAM-SHA-512: *ssl
    OAUTHBEARER: *ssl
    GSSAPI: with the feature gssapi
hypotheses: librdkafka
tuning: librdkafka
