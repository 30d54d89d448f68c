name: rust-rdkafka
title: The rdkafka crate, on librdkafka
default_version: 0.39.0
toolchain: rust
source: harness-rust
build: [sh, "{source}/build.sh"]
run: [sh, "{source}/run.sh", "{build}"]
null_client: true
features: [groups, bursts]
options:
  librdkafka: {use: build, default: 2.12.1, help: The librdkafka version that is compiled in}
  poll_batch: {use: job, default: 1, least: 1, help: "1: the crate's own poll. More: the batch consume API"}
threads: librdkafka
settings: librdkafka
hypotheses: librdkafka
