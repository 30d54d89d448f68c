java_names: true
partitioner: {}
security:
  protocol: {security.protocol: "{protocol}"}
  ca: {ssl.truststore.type: PEM, ssl.truststore.certificates: "{ca}"}
  identity: {ssl.keystore.type: PEM, ssl.keystore.certificate.chain: "{certificate}", ssl.keystore.key: "{key}"}
  any_host: {ssl.endpoint.identification.algorithm: ""}
  sasl: {sasl.mechanism: "{mechanism}", sasl.jaas.config: "{jaas}"}
produce:
  rules:
    linger.ms: {whole: true}
    compression.gzip.level: {since: 3.8.0}
    compression.lz4.level: {since: 3.8.0}
    compression.zstd.level: {since: 3.8.0}
    retry.backoff.max.ms: {since: 3.7.0}
consume:
  connection: {enable.auto.commit: false, auto.offset.reset: latest}
  commit:
    auto: {enable.auto.commit: true}
  rules:
    group.protocol: {since: 3.7.0}
    retry.backoff.max.ms: {since: 3.7.0}
