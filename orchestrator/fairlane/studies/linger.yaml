name: linger
description: |
  Kafka 3.7.2 against 4.3.0 with TLS, and how much of the gap is the default linger.ms.
  It follows Jack Vanlightly's "Apache Kafka performance #1 - linger.ms", which gave each of three brokers 8 CPUs
  and ran for 45 minutes. A smaller host gets fewer nodes, topics and producers, each producer at the published rate if it has room.

clients:
  java@3.7.2: {options: &heap {jvm_flags: [-Xmx1g]}}
  java@4.3.0: {options: *heap}

broker:
  nodes: {want: 3, at_most: 1 per core} # each holds a replica. Three on one core fill it at 250 records a second
  tls: true
  heap: {want: 4GiB, at_most: 5% of memory}
  storage_size: {want: 24GiB, at_most: 25% of memory}

defaults:
  kind: latency
  match: false # each version keeps its own defaults
  duration: 2m
  message_size: 1kB
  topics: {want: 20, at_most: 1 per core}
  partitions: 6
  instances: {want: 120, at_most: 6 per core}
  groups: 2
  consumers: 6
  commit: auto

scenarios:
  - name: low
    description: A low rate for each producer. Client and brokers have the same version.
    rate: {want: 5k, at_most: [250 per core, 40% of capacity]} # published: 41 a second from each
    cases: &versions
      3.7.2: {broker.version: 3.7.2, clients: [java@3.7.2]}
      4.3.0: {broker.version: 4.3.0, clients: [java@4.3.0]}
      3.7.2-linger-5: {broker.version: 3.7.2, clients: [java@3.7.2], producer.linger.ms: 5}

  - name: high
    description: A high rate for each producer.
    rate: {want: 100k, at_most: [5k per core, 40% of capacity]} # published: 833 a second from each
    cases: *versions

# Every bound was fixed before any run.
claims:
  - id: B1
    text: At the low rate 4.3 has the higher latency, and its batches still hold one record.
    of: java@4.3.0 low/4.3.0
    over: java@3.7.2 low/3.7.2
    metric: e2e_p50_ms
    above: 1.2
    published: higher
  - {id: B1, of: java@4.3.0 low/4.3.0, metric: records_per_batch, below: 1.5}

  - id: B2
    text: At the high rate 3.7.2 has the longer tail.
    of: java@3.7.2 high/3.7.2
    over: java@4.3.0 high/4.3.0
    metric: e2e_p999_ms
    above: 2
    published: spikes near 700 ms against 8 ms
    needs: &a-core-each {broker_cores: 3} # the tail of a replicated write, which one node does not have

  - id: B3
    text: With linger.ms at 5 in both, the versions come close.
    of: java@4.3.0 low/4.3.0
    over: java@3.7.2 low/3.7.2-linger-5
    metric: e2e_p50_ms
    above: 0.8
    below: 1.25
    published: much of the gap
  - id: B3
    of: java@4.3.0 high/4.3.0
    over: java@3.7.2 high/3.7.2-linger-5
    metric: e2e_p999_ms
    above: 0.5
    below: 2
    published: much of the gap
    needs: *a-core-each

  - &B4
    id: B4
    text: A batch holds about 1 + linger in seconds x a producer's records a second for the partition.
    of: java@4.3.0 high/4.3.0
    metric: batch_fit
    above: 0.7
    below: 1.4
    published: 1
  - {<<: *B4, of: java@4.3.0 low/4.3.0}
