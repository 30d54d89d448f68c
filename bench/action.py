"""How soon the GitHub Action's script fails a planted slowdown, in a local repository."""

import time
from collections.abc import Iterator

from bench.support import bench_folder, show
from fairlane.common.errors import Exit

from checkouts import A_TENTH_OF_KAFKA_PYTHON, as_pull_request, copy_of  # isort: skip


def measure() -> Iterator[bool]:
    folder = bench_folder("action")
    checkout, began = copy_of("kafka-python", folder), time.monotonic()
    code, summary = as_pull_request("kafka-python", checkout, folder, A_TENTH_OF_KAFKA_PYTHON)
    yield show("slowdowns that passed the gate", code != Exit.REGRESSION, 0, "", summary.split("\n")[2])
    yield show("time, with the builds", (time.monotonic() - began) / 60, 10, "min")
