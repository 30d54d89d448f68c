name: kafkajs
title: KafkaJS, in pure JavaScript
default_version: 2.2.4
oldest_version: 2.2.0
toolchain: node
source: harness-node
build: [sh, "{source}/build.sh", kafkajs]
releases: [sh, -c, "npm view kafkajs versions >releases.txt"]
run: [node, "{node_flags}", "{source}/dist/main.js", kafkajs]
jit: true
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, reuse, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 500, least: 1, help: The most records of a partition's batch that make one poll}
  node_flags: {use: command, default: [], help: "Flags for Node.js, such as [--max-semi-space-size=64]"}
threads: node
# It makes a request of each call. The harness waits for no further records, as the library does not.
harness_values:
  produce: {linger.ms: 0, batch.size: 16384, max.request.size: 1048576, buffer.memory: 33554432, maxInFlightRequests: 5}
settings:
  batched_by_harness: true
  aliases: {max.in.flight.requests.per.connection: maxInFlightRequests}
  reads_only: [none, gzip] # the others need plug-ins
  no_delay: noDelay
  partitioner: {}
  security: node
  produce:
    rules:
      acks: {values: {all: -1}}
      enable.idempotence: {to: idempotent}
      linger.ms: {whole: true}
      batch.size: {uncompressed: true, shared: true}
      max.request.size: {}
      buffer.memory: {}
      max.in.flight.requests.per.connection: {to: maxInFlightRequests, idempotent_only: 1}
      compression.type: {to: compression, only: [none, gzip]}
      compression.gzip.level: {fixed: -1}
      retries: {to: retry.retries}
      request.timeout.ms: {to: [requestTimeout, timeout], range: [1, 2147483647]}
      <<: &both
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
        retry.backoff.ms: {to: retry.initialRetryTime}
        retry.backoff.max.ms: {to: retry.maxRetryTime}
        metadata.max.age.ms: {to: metadataMaxAge}
    needs:
      - {when: {idempotent: [true]}, then: {acks: -1}}
    match: {noDelay: true}
    defaults:
      acks: -1
      idempotent: false
      compression: none
      maxInFlightRequests: 2147483647 # null, for no limit
      retry.retries: 5
      <<: &usual
        requestTimeout: 30000
        retry.initialRetryTime: 300
        retry.maxRetryTime: 30000
        metadataMaxAge: 300000
        noDelay: false
    cautions:
      - makes a request of each call, so linger.ms, batch.size and max.request.size are the application's to keep
  consume:
    connection: {groupId: "{group}", autoCommit: false}
    commit:
      auto: {autoCommit: true}
    match: {noDelay: true}
    poll_deadline: session.timeout.ms # it sends no heartbeat while the application works
    rules:
      <<: *both
      fetch.min.bytes: {to: minBytes}
      fetch.max.bytes: {to: maxBytes}
      max.partition.fetch.bytes: {to: maxBytesPerPartition}
      fetch.max.wait.ms: {to: maxWaitTimeInMs}
      max.poll.records: {option: poll_batch}
      check.crcs: {fixed: false}
      isolation.level:
        to: readUncommitted
        values: {read_uncommitted: true, read_committed: false}
        back: {true: read_uncommitted, false: read_committed}
      group.protocol: {fixed: classic}
      request.timeout.ms: {to: requestTimeout, range: [1, 2147483647]}
      max.poll.interval.ms: {to: rebalanceTimeout}
      session.timeout.ms: {to: sessionTimeout}
      heartbeat.interval.ms: {to: heartbeatInterval}
      partition.assignment.strategy: {fixed: roundrobin}
      enable.auto.commit: {to: autoCommit}
      auto.offset.reset: {fixed: latest}
    defaults:
      <<: *usual
      minBytes: 1
      maxBytes: 10485760
      maxBytesPerPartition: 1048576
      maxWaitTimeInMs: 5000
      readUncommitted: false
      rebalanceTimeout: 60000
      sessionTimeout: 30000
      heartbeatInterval: 3000
    cautions:
      - with autoCommit, commits after each partition's batch, and not at an interval
usage:
  causes:
    leader: >-
      The retry of a `send` leaves out each broker that has answered, though that one may now lead the dead one's partitions
      (`brokersWithoutResponse` in `producer/sendMessages.js`). The call then succeeds without those records.
    corruption: >-
      `protocol/recordBatch/v0/decoder.js` reads the CRC and does not check it.
    zombie: >-
      It has TxnOffsetCommit 0 and 1, which carry no member or generation (`protocol/requests/txnOffsetCommit`).
      Its documentation advises one transactional id for each input partition instead.
  abilities:
    snappy: &plug-in with a plug-in
    lz4: *plug-in
    zstd: *plug-in
    GSSAPI: with an authenticationProvider that you supply
hypotheses:
  - role: produce
    symptom: [client-thread, client-cpu, one-request-at-a-time, round-trips]
    when: {batch.size: {below: 65536}}
    because: Each of the harness's calls becomes a request, whose cost in JavaScript few records share.
    try: [{batch.size: 131072}]
  - role: produce
    symptom: [queueing, rate]
    when: {ack_p99_ms: {above: 20}}
    because: kafkajs leaves Nagle's algorithm on, so a small request can wait for the answer to the one before.
    try: [{noDelay: true}]
  - role: consume
    symptom: [out-of-memory]
    because: It decodes a whole fetch from each broker, of up to maxBytes, before it hands a record over.
    try: [{maxBytes: 1048576}]
tuning:
  produce:
    batch.size: {from: 4096, to: 262144}
    linger.ms: [0, 1, 2, 5, 10, 20, 50, 100]
    maxInFlightRequests: [1, 2, 5, 20]
    noDelay: [false, true]
  consume:
    maxBytes: {from: 262144, to: 33554432}
    maxBytesPerPartition: {from: 65536, to: 8388608}
  follow:
    minBytes: [1, 1024, 16384, 131072, 1048576]
    maxWaitTimeInMs: [10, 25, 50, 100, 500, 5000]
