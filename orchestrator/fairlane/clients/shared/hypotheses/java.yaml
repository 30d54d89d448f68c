- role: produce
  symptom: [gc]
  when: {buffer.memory: {above: 4194304}}
  because: Each queued record holds objects on the heap, so a large buffer of small records keeps the collector busy.
  try: [{buffer.memory: 2097152}]
- role: produce
  symptom: [client-thread, client-cpu]
  when: {batch.size: {above: 262143}, send.buffer.bytes: {above: 0}}
  because: Each write copies the unsent rest of a large request, and a small socket buffer takes many writes.
  try: [{send.buffer.bytes: -1}]
- role: produce
  symptom: [one-request-at-a-time, broker-thread, broker-cpu, client-thread, client-cpu]
  when: {batch.size: {below: 65536}, records_per_batch: {below: 100}}
  because: Each batch costs the client and the broker a fixed amount of work, which few records share.
  try: [{batch.size: 131072}]
- role: consume
  symptom: [client-thread, client-cpu]
  when: {receive.buffer.bytes: {above: 0, below: 262144}, wire_bytes_per_msg: {above: 2000}}
  because: A small socket buffer takes many reads for each fetch, on the thread that also parses the records.
  try: [{receive.buffer.bytes: -1}]
- role: produce
  symptom: [round-trips]
  when: {max.in.flight.requests.per.connection: {below: 5}}
  because: It sends no more until an answer comes, so each round trip carries only a few requests.
  try: [{max.in.flight.requests.per.connection: 5}]
- role: produce
  symptom: [round-trips]
  when: {batch.size: {below: 131072}}
  because: A round trip carries only so many requests, and small batches make small requests.
  try: [{batch.size: 131072}]
- role: consume
  symptom: [out-of-memory]
  because: It holds a fetch of up to fetch.max.bytes from each broker, and asks for the next meanwhile.
  try: [{fetch.max.bytes: 2097152}]
- role: produce
  symptom: [out-of-memory]
  because: Records that wait to be sent can take up to buffer.memory, and their objects come on top.
  try: [{buffer.memory: 4194304}]
