name: rdkafka-performance
title: librdkafka's rdkafka_performance
default_version: 2.12.1
oldest_version: 1.9.2 # the oldest that the build can fetch
toolchain: c
source: harness-c
build: [sh, "{source}/build.sh"]
run: [sh, "{source}/stock/run.sh", "{build}"]
hashed: false
threads: [librdkafka, {python: other}] # python is the adapter
settings: librdkafka
settings_version: version
