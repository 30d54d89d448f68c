java_names: true
partitioner: {}
produce:
  rules:
    linger.ms: {whole: true}
    compression.gzip.level: {since: 3.8.0}
    compression.lz4.level: {since: 3.8.0}
    compression.zstd.level: {since: 3.8.0}
    retry.backoff.max.ms: {since: 3.7.0}
consume:
  connection: {enable.auto.commit: false, auto.offset.reset: latest}
  rules:
    group.protocol: {since: 3.7.0}
    retry.backoff.max.ms: {since: 3.7.0}
