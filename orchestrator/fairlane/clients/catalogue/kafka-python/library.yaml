name: kafka-python
title: kafka-python, in pure Python
default_version: 3.0.13
oldest_version: 2.0.2 # earlier ones have no zstd, and cannot use today's crc32c
toolchain: python
source: harness-python
# The packages of its extras, which older versions do not all declare.
build: [sh, "{source}/build.sh", kafka-python, crc32c, lz4, python-snappy, zstandard]
releases: [sh, "{source}/releases.sh", kafka-python]
run: [sh, "{source}/run.sh", "{build}", kafka-python]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
features_since: {tokens: 3.0.0, transactions: 2.2.0, pipeline: 3.0.0}
options:
  max_outstanding: {default: 0, least: 0, help: "The most unacknowledged records, for which the library has no bound. 0 lets every batch fill"}
  api: {default: poll, choices: [poll, iterator], help: "poll takes many records a call, and iterator one"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
threads: {kafka-io: network}
settings:
  bootstrap: bootstrap_servers
  partitioner: {setting: partitioner, murmur2: DefaultPartitioner, back: {StickyPartitioner: murmur2}}
  security: python
  produce:
    rules:
      acks: {}
      enable.idempotence: {to: enable_idempotence}
      linger.ms: {to: linger_ms}
      batch.size: {to: batch_size, uncompressed: true}
      max.in.flight.requests.per.connection:
        {to: max_in_flight_requests_per_connection, one_per_partition: idempotent}
      max.request.size: {to: max_request_size}
      compression.type: {to: compression_type}
      compression.gzip.level: {fixed: 9}
      compression.lz4.level: {fixed: 9}
      compression.zstd.level: {fixed: 3}
      retries: {back: {inf: 2147483647}}
      delivery.timeout.ms: {to: delivery_timeout_ms}
      max.block.ms: {to: max_block_ms}
      <<: &both
        request.timeout.ms: {to: request_timeout_ms}
        send.buffer.bytes: {to: send_buffer_bytes, values: {-1: none}, back: {none: -1}}
        receive.buffer.bytes: {to: receive_buffer_bytes, values: {-1: none}, back: {none: -1}}
        retry.backoff.ms: {to: retry_backoff_ms}
        metadata.max.age.ms: {to: metadata_max_age_ms}
    needs:
      - {when: {enable_idempotence: [true]}, then: {max_in_flight_requests_per_connection: 1}, before: 3.0.0}
    floors: {delivery_timeout_ms: [linger_ms, request_timeout_ms]}
    defaults:
      acks: all
      enable_idempotence: true
      compression_type: none
      linger_ms: 0
      batch_size: 16384
      max_in_flight_requests_per_connection: 5
      retries: inf
      max_block_ms: 60000
      <<: &usual
        send_buffer_bytes: none
        receive_buffer_bytes: none
        retry_backoff_ms: 100
        metadata_max_age_ms: 300000
      max_request_size: 1048576
      request_timeout_ms: 30000
      delivery_timeout_ms: 120000
  consume:
    connection: {enable_auto_commit: false, auto_offset_reset: latest}
    others: [auto_commit_interval_ms, max_in_flight_requests_per_connection]
    commit:
      auto: {enable_auto_commit: true}
    static_member: group_instance_id
    rules:
      <<: *both
      fetch.min.bytes: {to: fetch_min_bytes}
      fetch.max.bytes: {to: fetch_max_bytes}
      max.partition.fetch.bytes: {to: max_partition_fetch_bytes}
      fetch.max.wait.ms: {to: fetch_max_wait_ms}
      max.poll.records: {to: max_poll_records}
      check.crcs: {to: check_crcs}
      isolation.level: {to: isolation_level}
      group.protocol: {fixed: classic}
      max.poll.interval.ms: {to: max_poll_interval_ms}
      session.timeout.ms: {to: session_timeout_ms}
      heartbeat.interval.ms: {to: heartbeat_interval_ms}
      partition.assignment.strategy:
        to: partition_assignment_strategy
        values:
          <<: &eager
            {range: RangePartitionAssignor, roundrobin: RoundRobinPartitionAssignor, sticky: StickyPartitionAssignor}
          cooperative-sticky: CooperativeStickyAssignor
      enable.auto.commit: {to: enable_auto_commit}
      auto.offset.reset: {to: auto_offset_reset}
    floors: {request_timeout_ms: [fetch_max_wait_ms, 1], connections_max_idle_ms: [request_timeout_ms, 1]}
    defaults:
      <<: *usual
      fetch_min_bytes: 1
      fetch_max_bytes: 52428800
      max_partition_fetch_bytes: 1048576
      max_poll_records: 500
      check_crcs: true
      isolation_level: read_uncommitted
      fetch_max_wait_ms: 500
      request_timeout_ms: 30000
      connections_max_idle_ms: 540000
      max_poll_interval_ms: 300000
      session_timeout_ms: 45000
      heartbeat_interval_ms: 3000
      partition_assignment_strategy: RangePartitionAssignor
  before:
    3.0.0:
      produce: {defaults: {acks: 1, enable_idempotence: false}}
      consume:
        rules:
          partition.assignment.strategy:
            {to: partition_assignment_strategy, only: [range, roundrobin, sticky], values: *eager}
        defaults: {request_timeout_ms: 305000, session_timeout_ms: 10000}
    2.2.12: {consume: {static_member: null}}
    2.2.0:
      produce:
        rules:
          enable.idempotence: {fixed: false, since: 2.2.0}
          delivery.timeout.ms: {since: 2.2.0}
        floors: {}
        defaults: {retries: 0}
      consume:
        rules:
          isolation.level: {fixed: read_uncommitted, since: 2.2.0}
usage:
  causes:
    zombie: >-
      `group_metadata` gives the live generation, which `reset_generation` sets to -1 once the member is out (`coordinator/base.py`).
      The broker checks no offsets of generation -1, so a zombie commits the rest of its poll. Java keeps the last generation.
      It is a race with the heartbeat, which showed in 4 tries of 13, so repeat the command.
  abilities:
    snappy: with the package python-snappy
    lz4: with the package lz4
    zstd: with the package zstandard
    GSSAPI: with the package gssapi
  since: {idempotence: 2.2.0, transactions: 2.2.0}
hypotheses:
  - role: produce
    symptom: [client-thread, client-cpu, one-request-at-a-time]
    when: {batch.size: {below: 65536}, records_per_batch: {below: 100}}
    because: Each batch and request is handled in Python, at a cost that few records share.
    try: [{batch_size: 262144}]
  - role: consume
    symptom: [out-of-memory]
    because: It holds a whole fetch from each broker, of up to fetch_max_bytes.
    try: [{fetch_max_bytes: 1048576}]
tuning:
  produce:
    batch_size: {from: 16384, to: 1048576}
    linger_ms: [0, 1, 2, 5, 10, 20, 50, 100]
    max_in_flight_requests_per_connection: [1, 2, 5]
    max_request_size: {from: 1048576, to: 8388608}
  consume:
    max_partition_fetch_bytes: {from: 262144, to: 8388608}
    max_poll_records: [100, 500, 2000, 10000]
  follow:
    fetch_min_bytes: [1, 1024, 16384, 131072, 1048576]
    fetch_max_wait_ms: [10, 25, 50, 100, 500]
