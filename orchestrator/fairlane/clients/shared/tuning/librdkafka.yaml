produce:
  batch.size: [16384, 32768, 65536, 131072, 262144, 524288, 1000000] # message.max.bytes caps it
  linger.ms: [0, 1, 2, 5, 10, 20, 50, 100]
  max.in.flight.requests.per.connection: [1, 2, 5, 20, 1000000]
  queue.buffering.max.messages: [10000, 30000, 100000, 300000]
consume:
  fetch.queue.backoff.ms: {values: [1, 3, 10, 30, 100, 1000], since: 2.2.0}
  queued.min.messages: [10000, 100000, 1000000]
  max.partition.fetch.bytes: {from: 262144, to: 8388608}
follow:
  fetch.min.bytes: [1, 1024, 16384, 131072, 1048576]
  fetch.wait.max.ms: [10, 25, 50, 100, 500]
