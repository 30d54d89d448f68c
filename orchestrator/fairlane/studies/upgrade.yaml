name: upgrade
description: |
  Whether moving from kafka-clients 3.9.1 to 4.3.1 costs anything; judge it with `fairlane gate`.
  Each version keeps its own defaults, as it would in a service that changes only its dependency.
clients: [java@3.9.1, java@4.3.1] # the version in use comes first: it is the baseline
broker: {storage_size: 2GiB}
defaults: {match: false}

scenarios:
  - name: produce
    description: One producer sends 1 KiB messages as fast as it can.
    kind: produce

  - name: consume
    description: One consumer reads a topic of 1 KiB messages from start to end.
    kind: consume

  - name: latency
    description: >-
      Kafka 4.0 raised the default linger.ms from 0 to 5. With the old value set in both versions,
      what remains is the change in the code.
    kind: latency
    rate: 2k
    cases:
      defaults: {}
      linger-0: {producer.linger.ms: 0}

gate: {msgs_per_s: 15%, cpu_s_per_million: 20%, e2e_p99_ms: 30%}
