# What `producer:` and `consumer:` may name in a study, with the defaults of kafka-clients 4.3.
produce:
  acks: {type: choice, default: all, choices: [0, 1, all], synonyms: {-1: all}}
  enable.idempotence: {type: switch, default: true}
  linger.ms: {type: ms, default: 5, fractions: true}
  batch.size: {type: size, default: 16384, is_cap: true}
  max.in.flight.requests.per.connection: {type: count, default: 5, least: 1, is_cap: true}
  buffer.memory: {type: size, default: 33554432, least: 1, most: 1099511627776, is_cap: true}
  max.request.size: {type: size, default: 1048576, least: 1, is_cap: true}
  compression.type: {type: choice, default: none, choices: [none, gzip, snappy, lz4, zstd]}
  compression.gzip.level: {type: choice, default: -1, choices: [-1, 1, 2, 3, 4, 5, 6, 7, 8, 9], codec: gzip}
  compression.lz4.level: {type: count, default: 9, least: 1, most: 17, codec: lz4}
  compression.zstd.level: {type: count, default: 3, least: -131072, most: 22, codec: zstd}
  retries: {type: count, default: 2147483647}
  delivery.timeout.ms: {type: ms, default: 120000, least: 1}
  request.timeout.ms: &request-timeout {type: ms, default: 30000}
  send.buffer.bytes: &send-buffer {type: size, default: 131072, least: -1}
  receive.buffer.bytes: {type: size, default: 32768, least: -1}
  # The rest do nothing in a healthy trial, or have no counterpart outside Java: `match` leaves them alone.
  retry.backoff.ms: &retry-backoff {type: ms, default: 100, matched: false}
  retry.backoff.max.ms: &retry-backoff-max {type: ms, default: 1000, matched: false}
  metadata.max.age.ms: &metadata-age {type: ms, default: 300000, matched: false}
  max.block.ms: {type: ms, default: 60000, matched: false}
  partitioner.adaptive.partitioning.enable: {type: switch, default: true, matched: false}
  partitioner.availability.timeout.ms: {type: ms, default: 0, matched: false}
  partitioner.ignore.keys: {type: switch, default: false, matched: false}
consume:
  fetch.min.bytes: {type: size, default: 1}
  fetch.max.bytes: {type: size, default: 52428800, is_cap: true}
  max.partition.fetch.bytes: {type: size, default: 1048576, is_cap: true}
  fetch.max.wait.ms: {type: ms, default: 500}
  max.poll.records: {type: count, default: 500, least: 1, most: 1000000, is_cap: true}
  check.crcs: {type: switch, default: true}
  isolation.level: {type: choice, default: read_uncommitted, choices: [read_uncommitted, read_committed]}
  group.protocol: {type: choice, default: classic, choices: [classic, consumer]}
  request.timeout.ms: *request-timeout
  send.buffer.bytes: *send-buffer
  receive.buffer.bytes: {type: size, default: 65536, least: -1}
  metadata.max.age.ms: *metadata-age
  retry.backoff.ms: *retry-backoff
  retry.backoff.max.ms: *retry-backoff-max
  # These act only in a group, and `match` leaves them alone. Under the new protocol, the broker sets the last three.
  max.poll.interval.ms: {type: ms, default: 300000, least: 1, matched: false, group: any}
  session.timeout.ms: {type: ms, default: 45000, least: 1, matched: false, group: classic}
  heartbeat.interval.ms: {type: ms, default: 3000, least: 1, matched: false, group: classic}
  partition.assignment.strategy:
    type: choice
    default: range
    choices: [range, roundrobin, sticky, cooperative-sticky]
    matched: false
    group: classic
    is_list: true
    synonyms:
      org.apache.kafka.clients.consumer.rangeassignor: range
      org.apache.kafka.clients.consumer.roundrobinassignor: roundrobin
      org.apache.kafka.clients.consumer.stickyassignor: sticky
      org.apache.kafka.clients.consumer.cooperativestickyassignor: cooperative-sticky
  # Every client gets these values from fairlane, and a study can only repeat them.
  enable.auto.commit: {type: choice, default: false, choices: [false], matched: false}
  auto.offset.reset: {type: choice, default: latest, choices: [latest], matched: false}
