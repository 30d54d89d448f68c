name: go-clients
description: |
  The four Go clients, each at its own defaults and matched.
  At their own defaults the libraries promise different things, and the report says where. Matched, all have
  acks from every replica and Java's tuning, and none is idempotent, which kafka-go cannot be.
  The report names what cannot be made equal.

clients: [franz-go, sarama, confluent-kafka-go, kafka-go]
broker: {storage_size: 2GiB}

defaults:
  duration: 5s

scenarios:
  - name: produce
    description: One producer sends 1 KiB messages as fast as it can.
    kind: produce
    cases: &both
      defaults: {match: false}
      matched: {match: true}

  - name: consume
    description: One consumer reads a topic of 1 KiB messages from start to end, again and again.
    kind: consume
    cases: *both

  - name: latency
    description: From when a message is due until a consumer has it, at 1,000 messages a second.
    kind: latency
    rate: 1k
    cases: *both
