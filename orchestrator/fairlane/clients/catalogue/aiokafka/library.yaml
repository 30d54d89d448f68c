name: aiokafka
title: aiokafka, for asyncio
default_version: 0.15.0
oldest_version: 0.10.0 # earlier ones need kafka-python 2, or declare no extras for the codecs
toolchain: python
source: harness-python
build: [sh, "{source}/build.sh", "aiokafka[lz4,snappy,zstd]", greenlet]
releases: [sh, "{source}/releases.sh", aiokafka]
run: [sh, "{source}/run.sh", "{build}", aiokafka]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  api: {default: poll, choices: [poll, iterator], help: "poll takes many records a call, and iterator one"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
settings:
  bootstrap: bootstrap_servers
  partitioner: {}
  security: python
  produce:
    rules:
      acks: {}
      enable.idempotence: {to: enable_idempotence}
      linger.ms: {to: linger_ms}
      batch.size: {to: max_batch_size, uncompressed: true}
      max.in.flight.requests.per.connection: {fixed: 1}
      max.request.size: {to: max_request_size, record_only: true}
      compression.type: {to: compression_type}
      compression.gzip.level: {fixed: 9}
      compression.lz4.level: {fixed: 9 (high compression)}
      compression.zstd.level: {fixed: 3}
      <<: &both
        request.timeout.ms: {to: request_timeout_ms}
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
        retry.backoff.ms: {to: retry_backoff_ms}
        metadata.max.age.ms: {to: metadata_max_age_ms}
    defaults:
      acks: 1
      enable_idempotence: false
      compression_type: none
      linger_ms: 0
      max_batch_size: 16384
      max_request_size: 1048576
      <<: &usual
        request_timeout_ms: 40000
        retry_backoff_ms: 100
        metadata_max_age_ms: 300000
  consume:
    connection: {enable_auto_commit: false, auto_offset_reset: latest}
    others: [auto_commit_interval_ms]
    commit:
      auto: {enable_auto_commit: true}
    static_member: group_instance_id
    rules:
      <<: *both
      fetch.min.bytes: {to: fetch_min_bytes}
      fetch.max.bytes: {to: fetch_max_bytes}
      max.partition.fetch.bytes: {to: max_partition_fetch_bytes}
      fetch.max.wait.ms: {to: fetch_max_wait_ms}
      max.poll.records: {to: max_poll_records, back: {none: unlimited}}
      check.crcs: {to: check_crcs}
      isolation.level: {to: isolation_level}
      group.protocol: {fixed: classic}
      max.poll.interval.ms: {to: [max_poll_interval_ms, rebalance_timeout_ms]}
      session.timeout.ms: {to: session_timeout_ms}
      heartbeat.interval.ms: {to: heartbeat_interval_ms}
      partition.assignment.strategy:
        to: partition_assignment_strategy
        only: [range, roundrobin, sticky]
        values: {range: RangePartitionAssignor, roundrobin: RoundRobinPartitionAssignor, sticky: StickyPartitionAssignor}
      enable.auto.commit: {to: enable_auto_commit}
      auto.offset.reset: {to: auto_offset_reset}
    defaults:
      <<: *usual
      fetch_min_bytes: 1
      fetch_max_bytes: 52428800
      max_partition_fetch_bytes: 1048576
      fetch_max_wait_ms: 500
      max_poll_records: none
      check_crcs: true
      isolation_level: read_uncommitted
      max_poll_interval_ms: 300000
      session_timeout_ms: 10000
      heartbeat_interval_ms: 3000
      partition_assignment_strategy: RoundRobinPartitionAssignor
  before:
    0.11.0: {produce: {rules: {compression.lz4.level: {fixed: 9}}}}
usage:
  causes:
    zombie: >-
      It has only TxnOffsetCommit 0, which carries no member or generation (`protocol/transaction.py`).
  abilities:
    snappy: with its extra snappy
    lz4: with its extra lz4
    zstd: with its extra zstd
    GSSAPI: with its extra gssapi
hypotheses:
  - role: produce
    symptom: [client-thread, client-cpu, one-request-at-a-time]
    when: {batch.size: {below: 65536}, records_per_batch: {below: 100}}
    because: Each batch and request is handled in Python, at a cost that few records share.
    try: [{max_batch_size: 262144}]
  - role: consume
    symptom: [out-of-memory]
    because: It holds a whole fetch from each broker, of up to fetch_max_bytes.
    try: [{fetch_max_bytes: 1048576}]
tuning:
  produce:
    max_batch_size: {from: 16384, to: 1048576}
    linger_ms: [0, 1, 2, 5, 10, 20, 50, 100]
  consume:
    max_partition_fetch_bytes: {from: 262144, to: 8388608}
    max_poll_records: [100, 500, 2000, 10000]
  follow:
    fetch_min_bytes: [1, 1024, 16384, 131072, 1048576]
    fetch_max_wait_ms: [10, 25, 50, 100, 500]
