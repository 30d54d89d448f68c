name: franz-go
title: franz-go, in pure Go
default_version: 1.22.4
oldest_version: 1.19.0 # the first with DisableFetchCRCValidation
toolchain: go
source: harness-go
build: [sh, "{source}/build.sh", github.com/twmb/franz-go, franz]
releases: [sh, -c, "go list -m -versions github.com/twmb/franz-go >releases.txt"]
run: ["{build}/harness"]
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 0, least: 0, help: "The most records that one call takes; 0 takes all that are ready"}
  gogc: {default: 100, least: -1, help: "Go's GOGC, the heap's growth in percent between collections"}
  poll_timeout: {longest_ms: 1000, least: 1, help: "How long a poll may wait in latency, capacity and drain scenarios"}
settings:
  partitioner:
    setting: RecordPartitioner
    murmur2: UniformBytesPartitioner
    back: {StickyKeyPartitioner: murmur2}
  security: go
  produce:
    rules:
      acks: {to: RequiredAcks, values: {all: -1}}
      enable.idempotence: {to: DisableIdempotentWrite, values: &opposite {true: false, false: true}, back: *opposite}
      linger.ms: {to: ProducerLinger, range: [0, 60000]}
      batch.size:
        to: ProducerBatchMaxBytes
        range: [512, 1073741824]
        capped_by: BrokerMaxWriteBytes
        bounds_record: true
        uncompressed: true
        compressed_by: StreamingCompression
      max.in.flight.requests.per.connection: {to: MaxProduceRequestsInflightPerBroker, idempotent_only: 5}
      buffer.memory: {to: MaxBufferedBytes, back: {0: unlimited}}
      max.request.size: {to: BrokerMaxWriteBytes, range: [1024, 1073741824], lowers: ProducerBatchMaxBytes}
      compression.type: {to: ProducerBatchCompression}
      # Java's -1 is level 6. In klauspost/compress it is 5.
      compression.gzip.level: {to: WithLevel, values: {-1: 6}, back: {6: -1, -1: 5, 0: 5}}
      compression.lz4.level: {to: WithLevel, only: [9], values: {9: 0}, back: {0: 9}}
      # Its zstd encoder has four speeds, of which two stand for one level each.
      compression.zstd.level:
        {to: WithLevel, only: [1, 3], values: {3: 2}, back: {0: 3, 2: 3, 3: about 7, 4: about 11}}
      retries: {to: RecordRetries, back: {unlimited: 2147483647}}
      delivery.timeout.ms: {to: RecordDeliveryTimeout, range: [1000, 2147483647], back: {0: unlimited}}
      request.timeout.ms: {to: ProduceRequestTimeout, range: [100, 2147483647]}
      <<: &both
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
        metadata.max.age.ms: {to: MetadataMaxAge, range: [5000, 3600000]}
    needs:
      - {when: {RequiredAcks: [0, 1]}, then: {DisableIdempotentWrite: true}}
      - {when: {DisableIdempotentWrite: [false]}, then: {MaxProduceRequestsInflightPerBroker: 1}}
    match: {MaxBufferedRecords: 2147483647, StreamingCompression: true}
    defaults:
      RequiredAcks: -1
      DisableIdempotentWrite: false
      ProducerBatchCompression: snappy
      ProducerBatchMaxBytes: 1000012
      BrokerMaxWriteBytes: 104857600
      ProducerLinger: 10
      MaxProduceRequestsInflightPerBroker: 1
      MaxBufferedBytes: 0
      RecordRetries: unlimited
      RecordDeliveryTimeout: 0
      ProduceRequestTimeout: 10000
      MetadataMaxAge: 300000
  consume:
    connection: {DisableAutoCommit: true}
    commit:
      auto: {DisableAutoCommit: false}
    static_member: InstanceID
    rules:
      <<: *both
      fetch.min.bytes: {to: FetchMinBytes}
      fetch.max.bytes: {to: FetchMaxBytes, range: [1, 104857600]}
      max.partition.fetch.bytes: {to: FetchMaxPartitionBytes}
      fetch.max.wait.ms: {to: FetchMaxWait, range: [10, 2147483647]}
      max.poll.records: {option: poll_batch, back: {0: unlimited}}
      check.crcs: {to: DisableFetchCRCValidation, values: *opposite, back: *opposite}
      isolation.level:
        to: FetchIsolationLevel
        values: {read_uncommitted: 0, read_committed: 1}
        back: {0: read_uncommitted, 1: read_committed}
      group.protocol:
        to: ServerSideBalancer
        values: {classic: false, consumer: true}
        back: {false: classic, true: consumer}
      request.timeout.ms: {to: RequestTimeoutOverhead, range: [1000, 900000], clamp: true}
      max.poll.interval.ms: {to: RebalanceTimeout}
      session.timeout.ms: {to: SessionTimeout}
      heartbeat.interval.ms: {to: HeartbeatInterval}
      partition.assignment.strategy: {to: Balancers}
      enable.auto.commit: {to: DisableAutoCommit, values: *opposite, back: *opposite}
      auto.offset.reset: {fixed: latest}
    defaults:
      ServerSideBalancer: false
      DisableFetchCRCValidation: false
      FetchIsolationLevel: 0
      FetchMinBytes: 1
      FetchMaxBytes: 52428800
      FetchMaxPartitionBytes: 1048576
      FetchMaxWait: 5000
      RequestTimeoutOverhead: 10000
      MetadataMaxAge: 300000
      RebalanceTimeout: 60000
      SessionTimeout: 45000
      HeartbeatInterval: 3000
      Balancers: cooperative-sticky
    cautions:
      - starts a new group at the earliest record, and most others at the latest; see ConsumeResetOffset
  before:
    1.22.0:
      produce:
        rules:
          compression.gzip.level: {to: WithLevel, back: {6: -1, 0: -1}} # Go's own gzip
        match: {MaxBufferedRecords: 2147483647}
      consume:
        rules:
          group.protocol: {fixed: classic, since: 1.22.0}
    1.21.4:
      produce:
        rules:
          compression.gzip.level: {fixed: -1, since: 1.21.4} # WithLevel was ignored
    1.20.0: {produce: {defaults: {ProducerLinger: 0}}}
usage:
  abilities: {GSSAPI: with its module pkg/sasl/kerberos}
  go_durations: Timeout|Linger|Age$|Wait|Interval
hypotheses:
  - role: produce
    symptom: [rate, queueing]
    when: {linger.ms: {above: 5}}
    because: A record waits up to ProducerLinger for others to share its batch.
    try: [{ProducerLinger: 5}, {ProducerLinger: 0}]
  - role: consume
    symptom: [out-of-memory]
    because: It buffers a whole fetch from each broker, of up to FetchMaxBytes, beside the one that is being read.
    try: [{FetchMaxBytes: 2097152}]
tuning:
  produce:
    ProducerBatchMaxBytes: [16384, 32768, 65536, 131072, 262144, 524288, 1000012]
    ProducerLinger: [0, 1, 2, 5, 10, 20, 50, 100]
    MaxProduceRequestsInflightPerBroker: [1, 2, 5]
    MaxBufferedRecords: [1000, 10000, 100000]
  consume:
    FetchMaxPartitionBytes: {from: 262144, to: 8388608}
  follow:
    FetchMinBytes: [1, 1024, 16384, 131072, 1048576]
    FetchMaxWait: [10, 25, 50, 100, 500, 5000]
