"""What the Python harness does that a healthy broker does not show."""

import itertools
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer
from hypothesis import example, given, settings
from hypothesis import strategies as st

sys.path.insert(0, str(Path(__file__).parents[3] / "harness-python"))

from fairlane_harness.drivers.base import ProducerClient
from fairlane_harness.drivers.librdkafka import settings_in_force
from fairlane_harness.histogram import Latencies, Window
from fairlane_harness.job import STAMP, Instance, Job
from fairlane_harness.pool import Pool
from fairlane_harness.producer import Producers

HOUR_US = 3_600_000_000


@settings(derandomize=True, deadline=None)
@given(st.integers(-1000, 2 * HOUR_US))
@example(2047)
@example(2048)
@example(4096)
def test_a_latency_is_named_by_the_top_of_its_bucket(micros):
    latencies = Latencies(Window())
    latencies.record(0, micros * 1000)
    kept, width = min(max(micros, 0), HOUR_US), 1
    while kept // width >= 2048:
        width *= 2
    assert latencies.take_recent() == [(kept // width * width + width - 1, 1)]
    assert latencies.take_recent() == []


def test_the_window_holds_its_start_and_not_its_end():
    latencies = Latencies(Window(start_ns=1000, end_ns=2000))
    inside = [latencies.record(due_ns, due_ns + 5000) for due_ns in (999, 1000, 1999, 2000)]
    assert inside == [False, True, True, False]
    assert (latencies.take_recent(), latencies.of_window()) == ([(5, 4)], [(5, 2)])


def test_effective_settings_are_adjusted_and_hold_no_secret_or_pointer():
    given_settings = {
        "enable.idempotence": "true",
        "linger.ms": "7",
        "topic.compression.codec": "lz4",
        "sasl.password": "hunter2",
        "sasl.username": "hunter2",
        "ssl.key.password": "hunter2",
        "log_level": "0",
    }
    effective = settings_in_force(Producer(given_settings))
    assert effective["max.in.flight.requests.per.connection"] == "5"
    assert effective["queue.buffering.max.ms"] == "7"
    assert effective["request.required.acks"] == "-1"
    assert effective["compression.codec"] == "lz4"
    assert not [value for value in effective.values() if "hunter2" in value or value.startswith("0x")]


class FickleClient(ProducerClient):
    """Its queue is full at every 7th offer, and it refuses every 100th record."""

    refusal = ValueError

    def __init__(self, enough):
        self.enough = enough
        self.offers = itertools.count(1)
        self.taken = []
        self.reports = []

    def send(self, topic, value, key, partition, report):
        if next(self.offers) % 7 == 0:
            raise BufferError
        self.taken.append((key, value, partition))
        if len(self.taken) == 1000:
            self.enough()
        if len(self.taken) % 100 == 0:
            raise ValueError("too large")
        self.reports.append(report)

    def serve(self, wait_ns):
        while self.reports:
            self.reports.pop()(None, None)


@pytest.mark.parametrize(("rate", "stamp"), [(None, "none"), (None, "prefix"), (1e9, "prefix")])
def test_a_full_queue_or_a_refusal_neither_skips_nor_repeats_a_record(rate, stamp):
    pool = Pool([None, b"key"] * 6 + [b""], [bytes([entry]) * (20 + entry) for entry in range(13)])
    job = Job("produce", Path(), {}, [Instance(4, 5, {"t": [2, 0, 1]})], True, stamp, 500, False)
    client = FickleClient(enough=lambda: loop.stop())
    producers = Producers(job, pool, SimpleNamespace(open_producer=lambda *_: client))
    (loop,) = producers.loops
    loop.connect()
    producers.handle({"type": "go", "at_ns": 0, "rate": rate})
    loop.run()

    expected = Counter()
    for n, (key, value, partition) in enumerate(client.taken):
        entry = (5 + n) % 13
        assert (key, value[16:], partition) == (pool.keys[entry], pool.values[entry][16:], [2, 0, 1][n % 3])
        if stamp == "prefix":
            assert STAMP.unpack_from(value)[1:] == (4, n)
        if rate:
            assert STAMP.unpack_from(value)[0] == n
        outcome = (
            {"failed": 1} if n % 100 == 99 else {"acknowledged": 1, "bytes": len(key or b"") + len(value)}
        )
        expected.update(outcome, attempted=1)
    assert expected["attempted"] >= 1000
    assert producers.counts() == expected
    assert producers.outcome() == {"first_error": "too large"}


class RoomyClient(ProducerClient):
    """Its queue never fills, so only the loop decides when reports are served."""

    refusal = ValueError

    def __init__(self, enough):
        self.enough = enough
        self.reports = []
        self.served = []

    def send(self, topic, value, key, partition, report):
        self.reports.append(report)
        if sum(self.served) + len(self.reports) == 200:
            self.enough()

    def serve(self, wait_ns):
        self.served.append(len(self.reports))
        while self.reports:
            self.reports.pop()(None, None)


@pytest.mark.parametrize("pace", [{"rate": None}, {"rate": 1e9}, {"rate": None, "count": 200}], ids=str)
@pytest.mark.parametrize(("size", "run_length"), [(0, 61), (100, 61), (100 << 10, 10), (15 << 20, 1)])
def test_reports_are_served_after_61_records_or_a_mebibyte(pace, size, run_length):
    job = Job("produce", Path(), {}, [Instance(0, 0, {"t": [0]})], True, "none", 500, False)
    client = RoomyClient(enough=lambda: loop.stop())
    producers = Producers(job, Pool([None], [bytes(size)]), SimpleNamespace(open_producer=lambda *_: client))
    (loop,) = producers.loops
    loop.connect()
    producers.handle({"type": "go", "at_ns": 0, **pace})
    loop.run()

    assert set(client.served[:-1]) == {run_length}
    assert producers.counts()["acknowledged"] == producers.counts()["attempted"] >= 200
