name: librdkafka
title: librdkafka's C API
default_version: 2.12.1
oldest_version: 1.9.2 # the oldest that the build can fetch
toolchain: c
source: harness-c
build: [sh, "{source}/build.sh"]
releases: [sh, "{source}/releases.sh", rdkafka-sys, "4.3"]
run: [sh, "{source}/run.sh", "{build}"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {use: job, default: 500, least: 1, help: The most records that one call takes}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: librdkafka
settings: librdkafka
settings_version: version
usage:
  causes:
    keys: >-
      librdkafka's default `partitioner` is `consistent_random`, a CRC-32 (`rdkafka_conf.c`). Set `murmur2_random`.
  abilities:
    gzip: if built with zlib
    zstd: if built with libzstd
    TLS certificates: &ssl if built with OpenSSL
    SCRAM-SHA-256: *ssl
    SCRAM-SHA-512: *ssl
    OAUTHBEARER: *ssl
    GSSAPI: if built with Cyrus SASL
hypotheses: librdkafka
tuning: librdkafka
