name: failover
description: |
  What each library does when a broker or a consumer dies, with an audit of every record.
  Three nodes, three replicas and min.insync.replicas=2.

rounds: 3
clients:
  [java, librdkafka, rust-rdkafka, confluent-kafka, kafka-python, aiokafka, franz-go, sarama, kafka-go,
   confluent-kafka-go, kafkajs, platformatic-kafka, confluent-kafka-javascript]

broker: {nodes: 3, heap: 512MiB, storage_size: 3GiB, warmup: 15s} # no speed is measured

defaults:
  kind: latency
  rate: {want: 1k, at_most: 250 per core} # librdkafka's defaults make nearly a request of each record
  message_size: 200
  keys: 1000 # so that every partition gets records all the time
  warmup: 3s
  duration: 20s
  topic: {min.insync.replicas: 2}

scenarios:
  - name: kill-broker
    description: A node that leads partitions gets SIGKILL, and is started again 12 s later.
    faults: [{at: 4s, do: kill-broker, down: 12s}]
    cases:
      defaults: {match: false}
      guarantees: {producer: {acks: all, enable.idempotence: true}}

  - name: kill-consumer
    description: One of a group's two members dies. Each library has its own session timeout and commit interval.
    match: false
    consumers: 2
    commit: auto
    faults: [{at: 4s, do: kill-consumer}]
