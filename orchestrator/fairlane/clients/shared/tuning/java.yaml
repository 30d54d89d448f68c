produce:
  batch.size: {from: 16384, to: 1048576}
  linger.ms: [0, 1, 2, 5, 10, 20, 50, 100]
  max.in.flight.requests.per.connection: [1, 2, 5]
  max.request.size: {from: 1048576, to: 8388608}
  send.buffer.bytes: [131072, -1] # Linux caps a larger one at net.core.wmem_max, and -1 lets it grow
  buffer.memory: [4194304, 8388608, 33554432, 134217728]
consume:
  max.partition.fetch.bytes: {from: 262144, to: 8388608}
  max.poll.records: [100, 500, 2000, 10000]
  receive.buffer.bytes: [65536, -1]
follow:
  fetch.min.bytes: [1, 1024, 16384, 131072, 1048576]
  fetch.max.wait.ms: [10, 25, 50, 100, 500]
