name: sarama
title: IBM's sarama, in pure Go
default_version: 1.62.0
oldest_version: 1.40.0 # the first under github.com/IBM
toolchain: go
source: harness-go
build: [sh, "{source}/build.sh", github.com/IBM/sarama, sarama]
releases: [sh, -c, "go list -m -versions github.com/IBM/sarama >releases.txt"]
run: ["{build}/harness"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 500, least: 1, help: The most records that one poll takes from its channels}
  gogc: {default: 100, least: -1, help: "Go's GOGC, the heap's growth in percent between collections"}
# sarama limits one buffer for all of a broker's partitions. The harness works its Flush limits out from batch.size.
harness_values: {produce: {batch.size: null}}
settings:
  partitioner:
    setting: Producer.Partitioner
    murmur2: NewMurmur2Partitioner
    since: 1.50.0
    back: {NewHashPartitioner: fnv1a, NewReferenceHashPartitioner: fnv1a without its sign bit}
  security: go
  produce:
    rules:
      acks: {to: Producer.RequiredAcks, values: {all: -1}}
      enable.idempotence: {to: Producer.Idempotent}
      linger.ms: {to: Producer.Flush.Frequency}
      batch.size: {range: [1, 2147483647], capped_by: Producer.MaxMessageBytes, uncompressed: true, shared: true}
      max.in.flight.requests.per.connection: {to: Net.MaxOpenRequests, idempotent_only: 1, one_per_partition: always}
      max.request.size: {to: [Producer.MaxMessageBytes, MaxRequestSize], range: [65536, 2147483647]}
      compression.type: {to: Producer.Compression}
      # Java's -1 is level 6. In klauspost/compress it is 5, and sarama would make a new compressor for each batch.
      compression.gzip.level: {to: Producer.CompressionLevel, values: {-1: 6}, back: {6: -1, -1: 5, -1000: 5}}
      compression.lz4.level: {fixed: 9}
      # Its zstd encoder has four speeds, of which two stand for one level each.
      compression.zstd.level: {to: Producer.CompressionLevel, only: [1, 3], back: {-1000: 3, 2: 1, 4: 3, 5: 3}}
      # It keeps a table with a row for each retry, for every partition.
      retries: {to: Producer.Retry.Max, range: [0, 1000]}
      request.timeout.ms: {to: [Net.ReadTimeout, Producer.Timeout], range: [1, 2147483647]}
      retry.backoff.ms: {to: Producer.Retry.Backoff}
      <<: &both
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
        metadata.max.age.ms: {to: Metadata.RefreshFrequency}
    needs:
      - {when: {Producer.Idempotent: [true]}, then: {Producer.RequiredAcks: -1, Net.MaxOpenRequests: 1}}
    defaults:
      Producer.RequiredAcks: 1
      Producer.Idempotent: false
      Producer.Compression: none
      Producer.MaxMessageBytes: 1048576
      MaxRequestSize: 104857600
      Producer.Partitioner: NewHashPartitioner
      Producer.Flush.Frequency: 0
      Producer.Retry.Max: 3
      Producer.Retry.Backoff: 100
      Net.MaxOpenRequests: 5
      <<: &usual
        Net.ReadTimeout: 30000
        Metadata.RefreshFrequency: 600000
    cautions:
      - has one buffer for all of a broker's partitions, which Producer.Flush.Bytes, Messages and MaxMessages limit
  consume:
    connection: {Consumer.Offsets.AutoCommit.Enable: false}
    commit:
      auto: {Consumer.Offsets.AutoCommit.Enable: true}
    match: {Consumer.Offsets.AutoCommit.Interval: 5000}
    static_member: Consumer.Group.InstanceId
    rules:
      <<: *both
      fetch.min.bytes: {to: Consumer.Fetch.Min, values: {0: 1}}
      fetch.max.bytes: {to: Consumer.Fetch.MaxBytes, range: [1, 2147483647], since: 1.49.0}
      max.partition.fetch.bytes: {to: Consumer.Fetch.Default, range: [1, 2147483647]}
      fetch.max.wait.ms: {to: Consumer.MaxWaitTime, range: [1, 2147483647]}
      max.poll.records: {option: poll_batch}
      check.crcs: {fixed: true}
      isolation.level:
        to: Consumer.IsolationLevel
        values: {read_uncommitted: 0, read_committed: 1}
        back: {0: read_uncommitted, 1: read_committed}
      group.protocol: {fixed: classic}
      request.timeout.ms: {to: Net.ReadTimeout, range: [1, 2147483647]}
      max.poll.interval.ms: {to: Consumer.Group.Rebalance.Timeout}
      session.timeout.ms: {to: Consumer.Group.Session.Timeout}
      heartbeat.interval.ms: {to: Consumer.Group.Heartbeat.Interval}
      partition.assignment.strategy: {to: Consumer.Group.Rebalance.GroupStrategies}
      enable.auto.commit: {to: Consumer.Offsets.AutoCommit.Enable}
      auto.offset.reset: {fixed: latest}
    defaults:
      <<: *usual
      Consumer.IsolationLevel: 0
      Consumer.Fetch.Min: 1
      Consumer.Fetch.Default: 1048576
      Consumer.MaxWaitTime: 500
      Consumer.Group.Rebalance.Timeout: 60000
      Consumer.Group.Session.Timeout: 10000
      Consumer.Group.Heartbeat.Interval: 3000
      Consumer.Group.Rebalance.GroupStrategies: range
  before:
    1.61.0:
      consume:
        rules:
          partition.assignment.strategy: {to: Consumer.Group.Rebalance.GroupStrategies, only: [range, roundrobin, sticky]}
    1.48.0:
      produce:
        rules:
          max.in.flight.requests.per.connection: {to: Net.MaxOpenRequests, idempotent_only: 1}
    1.41.0:
      produce:
        rules:
          compression.gzip.level: {to: Producer.CompressionLevel, values: {-1: 6}, back: {6: -1, -1000: -1}} # Go's own gzip
usage:
  causes:
    keys: >-
      The default, `NewHashPartitioner` in `partitioner.go`, hashes with FNV-1a. Set `NewMurmur2Partitioner`.
  abilities:
    SCRAM-SHA-256: &scram with a SCRAM client that you supply
    SCRAM-SHA-512: *scram
  go_durations: (Timeout|Time|Frequency|Backoff|Interval)$
hypotheses:
  - role: produce
    symptom: [queueing, one-request-at-a-time, broker-cpu]
    when: {linger.ms: {below: 1}}
    because: With no Producer.Flush.Frequency, sarama sends whatever it has, however little that is.
    try: [{Producer.Flush.Frequency: 5}]
  - role: consume
    symptom: [out-of-memory]
    because: It holds Consumer.Fetch.Default bytes for each partition, beside the records in its channels.
    try: [{Consumer.Fetch.Default: 131072}]
tuning:
  produce:
    Producer.Flush.MaxMessages: [0, 100, 1000, 10000]
    Producer.Flush.Frequency: [0, 1, 2, 5, 10, 20, 50, 100]
    Net.MaxOpenRequests: [1, 2, 5, 10]
    ChannelBufferSize: [256, 1024, 4096]
  consume:
    Consumer.Fetch.Default: {from: 262144, to: 8388608}
    ChannelBufferSize: [256, 1024, 4096]
  follow:
    Consumer.Fetch.Min: [1, 1024, 16384, 131072, 1048576]
    Consumer.MaxWaitTime: [10, 25, 50, 100, 500]
