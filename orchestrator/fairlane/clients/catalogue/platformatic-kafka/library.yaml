name: platformatic-kafka
title: Platformatic's client, in TypeScript
default_version: 2.15.0
oldest_version: 2.15.0 # the harness moves a stream by its fetches, and is tested on this one alone
toolchain: node
source: harness-node
build: [sh, "{source}/build.sh", "@platformatic/kafka"]
releases: [sh, -c, "npm view @platformatic/kafka versions >releases.txt"]
run: [node, "{node_flags}", "{source}/dist/main.js", platformatic]
jit: true
null_client: true
features: [groups, bursts, turns, headers, topics, outstanding, work, audit, leave, reuse, source, tokens, transactions, pipeline]
options:
  poll_batch: {default: 500, least: 1, help: The most records of its stream that make one poll}
  node_flags: {use: command, default: [], help: "Flags for Node.js, such as [--max-semi-space-size=64]"}
threads: node
# It makes a request of each call. The harness waits for no further records, as the library does not.
harness_values:
  produce: {linger.ms: 0, batch.size: 16384, max.request.size: 1048576, buffer.memory: 33554432}
settings:
  batched_by_harness: true
  aliases: {max.in.flight.requests.per.connection: maxInflights}
  partitioner:
    setting: partitioner
    murmur2: compatibility
    back: {default: murmur2 with its sign bit}
  security: node
  produce:
    rules:
      acks: {values: {all: -1}}
      enable.idempotence: {to: idempotent}
      linger.ms: {whole: true}
      batch.size: {uncompressed: true, shared: true}
      max.request.size: {}
      buffer.memory: {}
      max.in.flight.requests.per.connection: {to: maxInflights, idempotent_only: 1}
      compression.type: {to: compression}
      compression.gzip.level: {fixed: -1}
      compression.lz4.level: {fixed: 9}
      compression.zstd.level: {fixed: 3}
      retries: {back: {9007199254740991: 2147483647}}
      request.timeout.ms: {to: [requestTimeout, timeout], range: [1, 2147483647]}
      <<: &both
        send.buffer.bytes: {fixed: -1}
        receive.buffer.bytes: {fixed: -1}
        retry.backoff.ms: {to: retryDelay}
        metadata.max.age.ms: {to: metadataMaxAge}
    needs:
      - {when: {idempotent: [true]}, then: {acks: -1}}
    defaults:
      acks: 1
      idempotent: false
      compression: none
      partitioner: default
      maxInflights: 5
      retries: 3
      <<: &usual
        requestTimeout: 30000
        retryDelay: 1000
        metadataMaxAge: 5000
    cautions:
      - makes a request of each call, so linger.ms, batch.size and max.request.size are the application's to keep
      - ignores acks on its constructor; pass it to each send
  consume:
    connection: {groupId: "{group}", autocommit: false}
    commit:
      auto: {autocommit: true}
    static_member: groupInstanceId
    floors: {rebalanceTimeout: [sessionTimeout]}
    rules:
      <<: *both
      fetch.min.bytes: {to: minBytes}
      fetch.max.bytes: {to: maxBytes}
      max.partition.fetch.bytes: {to: maxBytesPerPartition}
      fetch.max.wait.ms: {to: maxWaitTime}
      max.poll.records: {option: poll_batch}
      check.crcs: {fixed: false}
      isolation.level:
        to: isolationLevel
        values: {read_uncommitted: 0, read_committed: 1}
        back: {0: read_uncommitted, 1: read_committed}
      group.protocol: {to: groupProtocol}
      request.timeout.ms: {to: requestTimeout, range: [1, 2147483647]}
      max.poll.interval.ms: {to: rebalanceTimeout}
      session.timeout.ms: {to: sessionTimeout}
      heartbeat.interval.ms: {to: heartbeatInterval}
      partition.assignment.strategy: {to: protocols, only: [roundrobin, cooperative-sticky]}
      enable.auto.commit: {to: autocommit}
      auto.offset.reset: {fixed: latest}
    defaults:
      <<: *usual
      minBytes: 1
      maxBytes: 52428800
      maxBytesPerPartition: 52428800
      maxWaitTime: 5000
      isolationLevel: 1
      groupProtocol: classic
      rebalanceTimeout: 102000
      sessionTimeout: 60000
      heartbeatInterval: 3000
      protocols: roundrobin
    cautions:
      - with autocommit, commits after each fetch what it has handed to its stream, finished or not
usage:
  causes:
    corruption: >-
      `protocol/records.js` reads a batch's CRC and never compares it.
    keys: >-
      `defaultPartitioner` keeps murmur2's top bit, which Java clears (`partitioners.js`). Set `compatibilityPartitioner`.
  abilities: {GSSAPI: with an authenticator that you supply}
hypotheses:
  - role: produce
    symptom: [client-thread, client-cpu, one-request-at-a-time, round-trips]
    when: {batch.size: {below: 65536}}
    because: Each of the harness's calls becomes a request, whose cost in JavaScript few records share.
    try: [{batch.size: 131072}]
  - role: consume
    symptom: [gc, stalls, client-thread, client-cpu]
    when: {fetch.max.bytes: {above: 10000000}}
    because: It finds each field of a response by walking the socket's chunks from the first, so a record costs more in a large fetch.
    try: [{maxBytes: 1048576}]
  - role: consume
    symptom: [out-of-memory]
    because: It decodes a whole fetch, of up to maxBytes, into its stream.
    try: [{maxBytes: 1048576}]
tuning:
  produce:
    batch.size: {from: 4096, to: 262144}
    linger.ms: [0, 1, 2, 5, 10, 20, 50, 100]
    maxInflights: [1, 2, 5, 20]
  consume:
    maxBytes: [262144, 1048576, 4194304, 16777216, 52428800]
    highWaterMark: [128, 1024, 8192]
  follow:
    minBytes: [1, 1024, 16384, 131072, 1048576]
    maxWaitTime: [10, 25, 50, 100, 500, 5000]
