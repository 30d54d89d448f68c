# Check this study with `fairlane run study.yaml --dry-run`, and run it with `fairlane run study.yaml`.
# `fairlane studies` lists fuller examples.
name: my-study
rounds: 6 # each runs every scenario once, in shuffled order; a verdict needs at least 3

# The first is the baseline. A library at another version: java@3.9.1
clients:
  java: {}
  python: {library: confluent-kafka}
  # python-tuned:
  #   extends: python
  #   native: {consumer: {fetch.queue.backoff.ms: 1}} # the library's own names, passed as they are

# fairlane starts this broker, and removes it afterwards.
broker: {version: 4.3.1, heap: 1GiB, storage_size: 2GiB}

# Any key of a scenario can go here.
defaults:
  duration: 10s # the measured window, which follows an automatic warm-up
  message_size: 1KiB
  partitions: 6
  payload: random # or text, which compresses, or your own messages, one a line: {file: samples.jsonl}
  # Every client gets Java's defaults. With guarantees, only acks, idempotence, isolation, CRC checks
  # and codec are made equal. With false, each library keeps all of its own.
  match: true
  producer: {acks: all} # producer and consumer take Java's names, which are translated for each library

scenarios:
  - name: batch
    kind: produce # as fast as it goes
    sweep: # one scenario for each value: batch/16KiB and batch/128KiB
      producer.batch.size: [16KiB, 128KiB]

  # - name: read
  #   kind: consume # whole passes over a topic that is filled beforehand
  #   prefill: 1GiB

  # - name: steady
  #   kind: latency # from when a message is due until a consumer has it
  #   rate: 5k
  #   goal: cpu_s_per_million # the answer is the cheapest client ...
  #   limit: {e2e_p99_ms: 50ms} # ... that holds this
  #   cases: # values that move together
  #     eager: {producer.linger.ms: 0}
  #     patient: {producer.linger.ms: 5, producer.batch.size: 64KiB}

# What you expect, written down before the run. The report says whether it held.
# claims:
#   - {id: C1, of: java batch/128KiB, over: batch/16KiB, above: 1.1}

# `fairlane gate` fails when a client is this much worse than the baseline, or beyond a value such as 50k.
# gate: {msgs_per_s: 15%}
