- role: produce
  symptom: [queueing, rate, one-request-at-a-time]
  when: {ack_p99_ms: {above: 3}, linger.ms: {below: 1}, max.in.flight.requests.per.connection: {above: 5}}
  because: >-
    With no linger and no practical bound on requests in flight, librdkafka sends tiny requests that queue at
    the broker, where a bound would let records gather into batches.
  try: [{max.in.flight.requests.per.connection: 5}, {max.in.flight.requests.per.connection: 1}]
- role: produce
  symptom: [one-request-at-a-time, round-trips]
  when: {batch.size: {below: 262144}}
  because: librdkafka puts one partition's batch in each request, so small batches make small requests.
  try: [{batch.size: 262144}, {batch.size: 1000000}]
- role: consume
  symptom: [stalls]
  when: {fetch.queue.backoff.ms: {above: 50}}
  because: Once its queue of fetched records is full, librdkafka stops fetching for fetch.queue.backoff.ms.
  try: [{fetch.queue.backoff.ms: 10}]
- role: produce
  symptom: [round-trips]
  when: {max.in.flight.requests.per.connection: {below: 5}}
  because: It sends no more until an answer comes, so each round trip carries only a few requests.
  try: [{max.in.flight.requests.per.connection: 5}]
- role: consume
  symptom: [out-of-memory]
  because: librdkafka fetches ahead of a slow application, until its queue holds queued.max.messages.kbytes.
  try: # by default, a full queue is left to run dry for a second
    - {queued.max.messages.kbytes: 4096, fetch.queue.backoff.ms: 10}
    - {queued.max.messages.kbytes: 4096}
    - {queued.max.messages.kbytes: 1024, fetch.max.bytes: 1048576}
- role: produce
  symptom: [out-of-memory]
  because: Records that wait to be sent can take up to queue.buffering.max.kbytes.
  try: [{queue.buffering.max.kbytes: 8192}]
