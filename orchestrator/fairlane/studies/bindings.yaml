name: bindings
description: |
  What the Rust and Python bindings cost, against plain C on the same librdkafka.
  All three have the same settings. C and Python take up to 500 records in a call, and the Rust crate one.

clients:
  librdkafka: {version: 2.12.1}
  rust-rdkafka: {options: {librdkafka: 2.12.1}}
  confluent-kafka: {version: 2.12.1} # its wheel holds librdkafka 2.12.1

broker: {storage_size: 2GiB}

defaults:
  match: true
  # With small batches all three would wait on the broker, and so look alike.
  producer: {acks: 1, batch.size: 1000000}
  consumer: {max.poll.records: 500}

scenarios:
  - name: produce
    description: A binding's cost comes with each message, so it shows most in small ones.
    kind: produce
    sweep: {message_size: [100, 1KiB, 10KiB]}

  - name: consume
    description: Each client obtains every value, which in Python means making an object of it.
    kind: consume
    sweep: {message_size: [100, 1KiB, 10KiB]}

  - name: latency
    description: With no linger to hide it, the time that a binding adds on both sides.
    kind: latency
    rate: 2k
    producer: {linger.ms: 0}
