name: deploy
description: |
  A rolling deploy of three consumers in every library: under eager, cooperative and KIP-848 rebalancing
  where it has them, with and without static members. Every record is audited.
  Members hear of a rebalance with their next heartbeat, so all have one every 500 ms, under either protocol.
  At the usual 3 s or 5 s, each rebalance takes that much longer.

rounds: 3
clients:
  [java, librdkafka, rust-rdkafka, confluent-kafka, kafka-python, aiokafka, franz-go, sarama, kafka-go,
   confluent-kafka-go, kafkajs, platformatic-kafka, confluent-kafka-javascript]

broker:
  heap: 512MiB
  storage_size: 1GiB
  warmup: 10s # no speed is measured
  settings: {group.consumer.heartbeat.interval.ms: 500, group.consumer.min.heartbeat.interval.ms: 500}

defaults:
  producer: {acks: all, enable.idempotence: false, linger.ms: 5}
  consumer: {isolation.level: read_uncommitted, session.timeout.ms: 45s, heartbeat.interval.ms: 500ms}

scenarios:
  - name: deploy
    description: Each member in turn commits and leaves, and its replacement joins half a second later.
    kind: latency
    rate: 120 # librdkafka makes a request of each record
    message_size: 200
    partitioner: round-robin # so that every partition gets records all the time
    consumers: 3
    commit: sync
    duration: 2s # the load goes on until the deploy is over
    faults: [{at: 1s, do: restart-consumers, down: 0.5s}]
    cases:
      eager: {consumer: {partition.assignment.strategy: roundrobin}} # the one that every library has
      cooperative: {consumer: {partition.assignment.strategy: cooperative-sticky}}
      kip-848: {consumer: {group.protocol: consumer, session.timeout.ms: null, heartbeat.interval.ms: null}}
    sweep: {static_members: [false, true]}
