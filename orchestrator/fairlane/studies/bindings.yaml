name: bindings
description: |
  What the Rust, Python, Go and Node.js bindings cost, against plain C on the same librdkafka.
  All five have the same settings. C, Python and Node.js take up to 500 records in a call, and Rust and Go one.

clients: # 2.10.0 is the newest librdkafka that all five were released on
  librdkafka: {version: 2.10.0}
  rust-rdkafka: {version: 0.38.0, options: {librdkafka: 2.10.0}}
  confluent-kafka: {version: 2.10.0}
  confluent-kafka-go: {version: 2.10.0}
  confluent-kafka-javascript: {version: 1.3.1}

broker: {storage_size: 2GiB}

defaults:
  match: true
  # With small batches all five would wait on the broker, and so look alike.
  producer: {acks: 1, batch.size: 1000000}
  consumer: {max.poll.records: 500}

scenarios:
  - name: produce
    description: A binding's cost comes with each message, so it shows most in small ones.
    kind: produce
    sweep: {message_size: [100, 1KiB, 10KiB]}

  - name: consume
    description: Each client obtains every value, which in Python and Node.js means making an object of it.
    kind: consume
    sweep: {message_size: [100, 1KiB, 10KiB]}

  - name: latency
    description: With no linger to hide it, the time that a binding adds on both sides.
    kind: latency
    rate: 2k
    producer: {linger.ms: 0}
