name: kafka-go
title: Segment's kafka-go, in pure Go
default_version: 0.4.51
oldest_version: 0.4.48 # the first whose groups work on Kafka 4
toolchain: go
source: harness-go
build: [sh, "{source}/build.sh", github.com/segmentio/kafka-go, segment]
releases: [sh, -c, "go list -m -versions github.com/segmentio/kafka-go >releases.txt"]
run: ["{build}/harness"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source]
options:
  max_outstanding: {default: 0, least: 0, help: "The most unacknowledged records, for which the library has no bound. 0 lets every batch fill"}
  poll_batch: {default: 500, least: 1, help: The most records of a partition that make one poll}
  gogc: {default: 100, least: -1, help: "Go's GOGC, the heap's growth in percent between collections"}
settings:
  partitioner:
    setting: Balancer
    murmur2: Murmur2Balancer
    back: {RoundRobin: round-robin, Hash: fnv1a, CRC32Balancer: crc32}
  security: go
  produce:
    rules:
      acks: {to: RequiredAcks, values: {all: -1}}
      enable.idempotence: {fixed: false}
      linger.ms: {to: BatchTimeout, values: {0: 0.001}, back: {0.001: 0}} # its 0 is the default of 1 s
      batch.size: {to: BatchBytes, range: [1, 2147483647], bounds_record: true, uncompressed: true}
      # Each partition has one request in flight, on a connection that is its own meanwhile.
      max.in.flight.requests.per.connection: {fixed: 1}
      compression.type: {to: Compression}
      compression.gzip.level: {to: CompressionLevel, values: {-1: 6}, back: {6: -1, 0: 5}}
      compression.lz4.level: {fixed: 9}
      # Its zstd encoder has four speeds, of which two stand for one level each.
      compression.zstd.level: {to: CompressionLevel, only: [1, 3], back: {0: 3, 2: 1, 4: 3, 5: 3}}
      retries: {to: Retries}
      request.timeout.ms: {to: WriteTimeout, range: [1, 2147483647]}
      retry.backoff.ms: {to: WriteBackoffMin, range: [1, 2147483647]}
      retry.backoff.max.ms: {to: WriteBackoffMax, range: [1, 2147483647]}
      metadata.max.age.ms: {to: MetadataTTL, range: [1, 2147483647]}
      <<: &both
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
    match: {BatchSize: 0}
    defaults:
      RequiredAcks: 0
      Balancer: RoundRobin
      BatchSize: 100
      BatchBytes: 1048576
      BatchTimeout: 1000
      Compression: none
      CompressionLevel: 0
      Retries: 9
      WriteTimeout: 10000
      WriteBackoffMin: 100
      WriteBackoffMax: 1000
      MetadataTTL: 6000
    cautions:
      - ends a batch at BatchSize records, 100 by default, whatever BatchBytes allows
      - makes a request of each batch, and has one in flight for each partition, on as many connections
      - spreads records round robin, keys or not, unless it is given a Balancer
  consume:
    connection: {AutoCommit: false}
    commit:
      auto: {AutoCommit: true}
    match: {CommitInterval: 5000}
    rules:
      <<: *both
      fetch.min.bytes: {to: MinBytes, values: {0: 1}}
      max.partition.fetch.bytes: {to: MaxBytes, range: [1, 2000000000]}
      fetch.max.wait.ms: {to: FetchWait, range: [10, 2147483647]}
      max.poll.records: {option: poll_batch}
      check.crcs: {fixed: false}
      # With IsolationLevel 1 it still drops a fetch's list of aborted transactions, and hands their records over.
      isolation.level: {fixed: read_uncommitted}
      group.protocol: {fixed: classic}
      max.poll.interval.ms: {to: RebalanceTimeout}
      session.timeout.ms: {to: SessionTimeout}
      heartbeat.interval.ms: {to: HeartbeatInterval}
      partition.assignment.strategy: {to: GroupBalancers, only: [range, roundrobin]}
      enable.auto.commit: {to: AutoCommit}
      auto.offset.reset: {fixed: latest}
    defaults:
      MinBytes: 1
      MaxBytes: 1000000
      FetchWait: 9000
      IsolationLevel: 0
      CommitInterval: 0
      RebalanceTimeout: 30000
      SessionTimeout: 30000
      HeartbeatInterval: 3000
      GroupBalancers: range
    cautions:
      - fetches each partition over a connection of its own
      - hands over the records of aborted transactions, whatever its IsolationLevel
      - starts a new group at the earliest record, and most others at the latest; see StartOffset
usage:
  causes:
    aborted: >-
      `read.go` reads a fetch's list of aborted transactions and drops it. Control records are handed over too.
    corruption: >-
      `message_reader.go` reads a batch's CRC and never compares it.
    keys: >-
      A `Writer` without a `Balancer` is round-robin (`writer.go`). Set `Murmur2Balancer`.
  abilities: {idempotence: "no", transactions: "no", OAUTHBEARER: "no", GSSAPI: "no"}
  read_committed: {IsolationLevel: 1}
  names:
    MaxAttempts: {to: Retries, less: 1}
    # It keeps a second of MaxWait for the round trip, or a quarter of a shorter one.
    MaxWait: {to: FetchWait, less: 1000, share_if_small: 0.75}
  go_durations: Timeout|Backoff|Interval|TTL|Wait
  zero_is_default: true
hypotheses:
  - role: produce
    symptom: [rate, queueing]
    when: {linger.ms: {above: 5}}
    because: A batch that is not full waits for BatchTimeout, which is a second by default.
    try: [{BatchTimeout: 5}]
  - role: produce
    symptom: [one-request-at-a-time, round-trips, broker-cpu, broker-thread]
    when: {BatchSize: {below: 500}}
    because: Each batch is a request of its own, and ends at BatchSize records.
    try: [{BatchSize: 1000}]
  - role: consume
    symptom: [out-of-memory]
    because: It reads up to QueueCapacity records ahead, and a batch of each partition.
    try: [{QueueCapacity: 10, MaxBytes: 131072}]
tuning:
  produce:
    BatchSize: [100, 300, 1000, 3000]
    BatchBytes: {from: 16384, to: 1048576}
    BatchTimeout: [1, 2, 5, 10, 20, 50, 100, 1000]
  consume:
    MaxBytes: [262144, 1000000, 4194304, 10000000]
    QueueCapacity: [100, 1000, 10000]
  follow:
    MinBytes: [1, 1024, 16384, 131072]
    FetchWait: [50, 100, 500, 9000]
