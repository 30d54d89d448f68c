name: noise
description: One client against itself. Any gap between the two is this host's noise.
rounds: 6
clients:
  first: {library: confluent-kafka}
  second: {library: confluent-kafka}
broker: {storage_size: 2GiB}
scenarios:
  - name: produce
    kind: produce
    duration: 3s
    producer: {acks: 1, batch.size: 16KiB}
