java_names: true
partitioner: {}
security:
  protocol: {security.protocol: "{protocol}"}
  ca: {ssl.truststore.type: PEM, ssl.truststore.certificates: "{ca}"}
  identity: {ssl.keystore.type: PEM, ssl.keystore.certificate.chain: "{certificate}", ssl.keystore.key: "{key}"}
  any_host: {ssl.endpoint.identification.algorithm: ""}
  sasl: {sasl.mechanism: "{mechanism}", sasl.jaas.config: "{jaas}"}
  oauth: {sasl.mechanism: "{mechanism}"}
produce:
  rules:
    linger.ms: {whole: true}
    compression.gzip.level: {since: 3.8.0, back: {6: -1}}
    compression.lz4.level: {since: 3.8.0}
    compression.zstd.level: {since: 3.8.0}
    retry.backoff.max.ms: {since: 3.7.0}
  defaults:
    acks: all
    enable.idempotence: true
    compression.type: none
    linger.ms: 5
    retry.backoff.ms: 100
    metadata.max.age.ms: 300000
consume:
  connection: {enable.auto.commit: false, auto.offset.reset: latest}
  others: [auto.commit.interval.ms]
  commit:
    auto: {enable.auto.commit: true}
  static_member: group.instance.id
  rules:
    group.protocol: {since: 3.7.0}
    partition.assignment.strategy:
      values:
        range: org.apache.kafka.clients.consumer.RangeAssignor
        roundrobin: org.apache.kafka.clients.consumer.RoundRobinAssignor
        sticky: org.apache.kafka.clients.consumer.StickyAssignor
        cooperative-sticky: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
    retry.backoff.max.ms: {since: 3.7.0}
  defaults:
    check.crcs: true
    isolation.level: read_uncommitted
    metadata.max.age.ms: 300000
    max.poll.interval.ms: 300000
    session.timeout.ms: 45000
    heartbeat.interval.ms: 3000
    partition.assignment.strategy: org.apache.kafka.clients.consumer.RangeAssignor
before:
  4.0.0: {produce: {defaults: {linger.ms: 0}}}
  3.8.0:
    produce:
      rules:
        compression.gzip.level: {fixed: -1, since: 3.8.0}
        compression.lz4.level: {fixed: 9, since: 3.8.0}
        compression.zstd.level: {fixed: 3, since: 3.8.0}
  3.7.0:
    consume:
      rules:
        group.protocol: {fixed: classic, since: 3.7.0}
  # 3.0.0 and 3.1.0 have idempotence as their default, but apply it only when it is named (KAFKA-13598).
  3.1.1: {produce: {defaults: {enable.idempotence: false}}}
  3.1.0: {produce: {defaults: {enable.idempotence: true}}}
  3.0.1: {produce: {defaults: {enable.idempotence: false}}}
  3.0.0: {produce: {defaults: {acks: 1}}, consume: {defaults: {session.timeout.ms: 10000}}}
  2.3.0: {consume: {static_member: null}}
