name: pull-request
description: |
  Whether a change to a library costs throughput; give `base` and `change` their sources with --set.
  The GitHub Action runs it, and judges it with `fairlane gate`.
clients:
  base: {library: kafka-python}
  change: {extends: base}
broker: {storage_size: 2GiB, warmup: 1s}
defaults: {match: false} # a changed default is part of the change

scenarios:
  - name: produce
    description: One producer sends 1 KiB messages as fast as it can.
    kind: produce
    duration: 4s

gate: {msgs_per_s: 5%}
