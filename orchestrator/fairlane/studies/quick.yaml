name: quick
description: A first look at Java against Python, in under ten minutes on two cores.
rounds: 3
clients: [java, confluent-kafka]
broker: {storage_size: 2GiB, warmup: 1s} # each trial's own warm-up waits for the broker's JIT

defaults:
  match: true # both clients get Java's settings, so that they do the same work
  producer: {acks: 1}
  duration: 3s

scenarios:
  - name: produce
    description: One producer sends 1 KiB messages as fast as it can, in Java's default batches of 16 KiB.
    kind: produce
    duration: 4s # room for two turns each

  - name: consume
    description: One consumer reads a topic of 1 KiB messages from start to end, again and again.
    kind: consume
    prefill: 512MiB

  - name: latency
    description: The time from when a message is due until a consumer has it, at 2,000 messages a second.
    kind: latency
    rate: 2k
