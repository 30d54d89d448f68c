# For every library that is built on librdkafka. A range is in Java's unit.
aliases:
  metadata.broker.list: bootstrap.servers
  request.required.acks: acks
  queue.buffering.max.ms: linger.ms
  max.in.flight: max.in.flight.requests.per.connection
  compression.codec: compression.type
  message.send.max.retries: retries
  message.timeout.ms: delivery.timeout.ms
  fetch.message.max.bytes: max.partition.fetch.bytes
unset: [inherit] # a topic's codec, when it follows the client's
no_delay: socket.nagle.disable
partitioner:
  setting: partitioner
  murmur2: murmur2_random
  back: {consistent_random: crc32, consistent: crc32, fnv1a_random: fnv1a}
security:
  protocol: {security.protocol: "{protocol}"}
  ca: {ssl.ca.pem: "{ca}"}
  identity: {ssl.certificate.pem: "{certificate}", ssl.key.pem: "{key}"}
  any_host: {ssl.endpoint.identification.algorithm: none}
  sasl: {sasl.mechanisms: "{mechanism}", sasl.username: "{username}", sasl.password: "{password}"}
  oauth: {sasl.mechanisms: "{mechanism}"}

produce:
  rules:
    acks: {}
    enable.idempotence: {}
    linger.ms: {range: [0, 900000]}
    batch.size: {values: {0: 1}, capped_by: message.max.bytes, uncompressed: true}
    # When idempotent, it sends more for a partition only while fewer than 5 of its records are in flight.
    max.in.flight.requests.per.connection:
      {range: [1, 1000000], idempotent_max: 5, one_per_partition: idempotent, one_batch_per_request: true}
    buffer.memory: {to: queue.buffering.max.kbytes, unit: 1024}
    max.request.size: {to: message.max.bytes, range: [1000, 1000000000]}
    compression.type: {}
    compression.gzip.level: {to: compression.level, back: {6: -1}}
    # Java's 9 stands for the fast compressor and its other levels for the slow one. LZ4 itself
    # is fast below 3, so neither Java's 1 and 2 nor librdkafka's 9 has a counterpart.
    compression.lz4.level:
      to: compression.level
      values: {9: -1}
      range: [3, 12]
      back: {-1: 9, 0: 9, 1: 9, 2: 9, 9: 9 (high compression)}
    compression.zstd.level: {to: compression.level, values: {0: 3}, range: [1, 12], back: {-1: 3, 0: 3}}
    retries: {}
    delivery.timeout.ms: {back: {0: 2147483647}}
    # request.timeout.ms is only the broker's wait for replicas; the client's own is socket.timeout.ms.
    request.timeout.ms: {to: [socket.timeout.ms, request.timeout.ms], range: [10, 300000], clamp: true}
    send.buffer.bytes: &send-buffer
      {to: socket.send.buffer.bytes, values: {-1: 0}, back: {0: -1}, range: [1, 100000000]}
    receive.buffer.bytes: &receive-buffer
      {to: socket.receive.buffer.bytes, values: {-1: 0}, back: {0: -1}, range: [1, 100000000]}
    retry.backoff.ms: &backoff {range: [1, 300000]}
    retry.backoff.max.ms: *backoff
    # librdkafka's metadata.max.age.ms is when its cache expires, not when it asks again.
    metadata.max.age.ms: &metadata-age {to: topic.metadata.refresh.interval.ms, range: [1, 3600000]}
  needs:
    - {when: {enable.idempotence: [true]}, then: {queue.buffering.backpressure.threshold: 1}}
  others:
    - sticky.partitioning.linger.ms
    - enable.gapless.guarantee
    - message.copy.max.bytes
    - receive.message.max.bytes
    - metadata.max.age.ms
    - socket.keepalive.enable
  match:
    batch.num.messages: 1000000
    queue.buffering.max.messages: 0
    socket.nagle.disable: true
  defaults:
    acks: all
    enable.idempotence: false
    linger.ms: 5
    batch.size: 1000000
    max.in.flight.requests.per.connection: 1000000
    queue.buffering.max.kbytes: 1048576
    message.max.bytes: 1000000
    compression.type: none
    compression.level: -1
    retries: 2147483647
    delivery.timeout.ms: 300000
    socket.timeout.ms: 60000
    socket.send.buffer.bytes: 0
    socket.receive.buffer.bytes: 0
    queue.buffering.backpressure.threshold: 1
    partitioner: consistent_random
    retry.backoff.ms: 100
    topic.metadata.refresh.interval.ms: 300000

consume:
  # librdkafka assigns no partition without a group, even if nobody joins it.
  connection:
    group.id: "{group}"
    enable.auto.commit: false
    enable.auto.offset.store: false
    auto.offset.reset: latest
  commit:
    auto: {enable.auto.commit: true, enable.auto.offset.store: true}
    sync: {enable.auto.offset.store: true}
    async: {enable.auto.offset.store: true}
  static_member: group.instance.id
  floors: {max.poll.interval.ms: [session.timeout.ms]}
  rules:
    fetch.min.bytes: {values: {0: 1}, range: [1, 100000000]}
    fetch.max.bytes: {range: [1000, 2147483135], lowers: message.max.bytes}
    max.partition.fetch.bytes: {range: [1, 1000000000]}
    fetch.max.wait.ms: {to: fetch.wait.max.ms, range: [0, 300000]}
    # From 2.15 librdkafka accepts max.poll.records, and ignores it outside share groups.
    max.poll.records: {option: poll_batch}
    check.crcs: {}
    isolation.level: {}
    group.protocol: {}
    max.poll.interval.ms: {range: [1, 86400000]}
    session.timeout.ms: {range: [1, 3600000]}
    heartbeat.interval.ms: {range: [1, 3600000]}
    partition.assignment.strategy: {only: [range, roundrobin, cooperative-sticky]}
    request.timeout.ms: {to: socket.timeout.ms, range: [10, 300000], clamp: true}
    send.buffer.bytes: *send-buffer
    receive.buffer.bytes: *receive-buffer
    metadata.max.age.ms: *metadata-age
    enable.auto.commit: {}
    auto.offset.reset: {back: {largest: latest, end: latest, smallest: earliest, beginning: earliest}}
  others:
    - queued.max.messages.kbytes
    - fetch.error.backoff.ms
    - retry.backoff.ms
    - max.in.flight.requests.per.connection
    - receive.message.max.bytes
    - auto.commit.interval.ms
    - metadata.max.age.ms
    - socket.keepalive.enable
  # The queue keeps its 64 MiB bound, near the one fetch that Java holds, and refills soon after it drains.
  match:
    queued.min.messages: 10000000
    fetch.queue.backoff.ms: 10
    socket.nagle.disable: true
  defaults:
    fetch.min.bytes: 1
    fetch.max.bytes: 52428800
    max.partition.fetch.bytes: 1048576
    fetch.wait.max.ms: 500
    check.crcs: false
    isolation.level: read_committed
    group.protocol: classic
    max.poll.interval.ms: 300000
    session.timeout.ms: 45000
    heartbeat.interval.ms: 3000
    partition.assignment.strategy: range,roundrobin
    message.max.bytes: 1000000
    socket.timeout.ms: 60000
    socket.send.buffer.bytes: 0
    socket.receive.buffer.bytes: 0
    topic.metadata.refresh.interval.ms: 300000
  cautions:
    - commits in the background what it has handed over, finished or not; see enable.auto.offset.store

before:
  2.4.0:
    consume:
      rules:
        group.protocol: {fixed: classic, since: 2.4.0}
  2.3.0:
    produce:
      rules:
        retry.backoff.max.ms: {since: 2.3.0}
  2.2.0:
    consume:
      match: {queued.min.messages: 10000000, socket.nagle.disable: true}
  2.0.0:
    produce:
      match: {batch.num.messages: 1000000, queue.buffering.max.messages: 10000000, socket.nagle.disable: true}
