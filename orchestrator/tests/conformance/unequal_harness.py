"""The real Python harness, doing other work than the rest: unequal_harness.py FAULT."""

import runpy
import sys
import time
from itertools import count
from pathlib import Path

import confluent_kafka

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "harness-python"))
fault, commits, records = sys.argv[1], count(), count()


def is_shown(record):
    is_aborted = fault == "shows-an-aborted-record" and len(record.value()) == 1000
    return not is_aborted or next(records) == 0


class Producer(confluent_kafka.Producer):
    def produce(self, *arguments):
        if fault == "serves-late":
            time.sleep(0.05)  # so that a run outlasts several ticks on any host
        if fault == "commits-half" and next(records) == 70:  # of the first that is to be aborted
            self.commit_transaction()
            self.begin_transaction()
        super().produce(*arguments)


class Consumer(confluent_kafka.Consumer):
    def __init__(self, settings):
        shows = {"isolation.level": "read_uncommitted"} if fault == "shows-an-aborted-record" else {}
        super().__init__(settings | shows)

    def consume(self, *arguments):
        return list(filter(is_shown, super().consume(*arguments)))

    def poll(self, *arguments):
        record = super().poll(*arguments)
        return record if record is not None and is_shown(record) else None

    def assign(self, partitions):
        for partition in partitions if fault == "looks-up-offsets" else ():
            self.get_watermark_offsets(partition)
        super().assign(partitions)

    def commit(self, *, offsets, asynchronous):
        if fault == "commits-stored-offsets":
            super().commit(asynchronous=asynchronous)
        elif fault != "commits-seldom" or next(commits) % 50 == 0:
            super().commit(offsets=offsets, asynchronous=asynchronous)


if __name__ == "__main__":
    from fairlane_harness.pool import Pool

    confluent_kafka.Producer, confluent_kafka.Consumer = Producer, Consumer
    if fault == "serves-late":
        Pool.run_length = lambda _pool: 61
    sys.argv[1] = "confluent-kafka"
    runpy.run_module("fairlane_harness", run_name="__main__")
