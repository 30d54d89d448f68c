name: service
description: |
  Java and Python as a service would use them: 5 ms from the broker, with headers, and work on each record.
  Copy it with `fairlane studies service`, and put in your own service's figures.

clients: [java, confluent-kafka]
broker: {storage_size: 2GiB}

defaults:
  network: {rtt: 5ms}
  message_size: {p50: 400, p99: 20KiB}
  headers: {count: 5, size: 90}
  keys: 10k
  partitioner: murmur2
  work: 700us
  commit: async
  duration: 5s

scenarios:
  - name: send
    description: A producer waits for each send, or only once 100 are unanswered.
    kind: produce
    producer: {linger.ms: 0}
    sweep: {outstanding: [1, 100]}

  - name: steady
    description: From when an event is due until the consumer starts on it, at 300 events a second.
    kind: latency
    rate: 300

  - name: catch-up
    description: The consumer is 10,000 events behind, and 300 more come every second.
    kind: drain
    backlog: 10k
    rate: 300
