name: exactly-once
description: |
  The price of exactly-once in every library that has transactions, and whether it holds.
  A pipeline consumes, produces and commits its offsets: at least once, and then in transactions.
  Under faults, every record of its output is held against its input.

rounds: 3
clients:
  [java, librdkafka, rust-rdkafka, confluent-kafka, kafka-python, aiokafka, franz-go, sarama, kafka-go,
   confluent-kafka-go, kafkajs, platformatic-kafka, confluent-kafka-javascript]

broker: {heap: 512MiB, storage_size: 3GiB}

defaults:
  kind: pipeline
  message_size: 200
  partitioner: round-robin # so that each transaction touches as many partitions, in every library
  partitions: 3
  producer: {linger.ms: 5}

scenarios:
  - name: throughput
    description: One member drains backlogs.
    duration: 5s
    sweep: {transaction: [null, {records: 500}]} # a full poll in most libraries, so both commit about as often

  - name: latency
    description: From the input's producer to a read_committed reader of the output.
    rate: 200
    duration: 5s
    sweep: {transaction: [null, {every: 100ms}]}

  - name: member-dies
    description: One of two members is killed in the middle of its work, and the other takes over.
    rate: 200
    consumers: 2
    work: {sleep: 2ms}
    duration: 2s
    consumer: {session.timeout.ms: 6s, heartbeat.interval.ms: 500ms}
    faults: [{at: 1s, do: kill-consumer}]
    sweep: {transaction: [null, {every: 100ms, timeout: 10s}]} # the timeout of Kafka Streams

  - name: broker-dies
    description: A leader is killed, and comes back 12 s later.
    rate: 200
    duration: 14s
    broker: {nodes: 3, warmup: 15s}
    topic: {min.insync.replicas: 2}
    transaction: {every: 100ms}
    faults: [{at: 1s, do: kill-broker, down: 12s}]
