"""The audit of ten million records: its time and its memory, in a process of its own."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from bench.support import show
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import Audit

_RECORDS, _RATE, _PARTITIONS = 10_000_000, 100_000, 6
_TICK, _READ = _RATE // 10, 10_000  # records
_OUTAGE = range(10 * _RATE, 19 * _RATE)  # in which a third of the records waits, each a range of its own
_LOST = 1000


def audit_a_history() -> tuple[float, float]:
    """Gives the seconds, and the process's peak memory in MB. Both include making the history up."""
    began = time.monotonic()
    audit = Audit(1, _RECORDS)
    steady = [first for first in range(0, _RECORDS, _TICK) if first not in _OUTAGE]
    hit = np.arange(_OUTAGE.start, _OUTAGE.stop)
    firsts = np.concatenate([steady, hit])
    ranges = np.column_stack([0 * firsts, firsts, np.where(np.arange(len(firsts)) < len(steady), _TICK, 1)])
    late = np.where(hit % 3, hit, _OUTAGE.stop)
    audit.acknowledge(ranges)
    audit.deliver(ranges, (np.concatenate([steady, late]) + _TICK) / _RATE)
    for first in range(_LOST, _RECORDS, _READ):
        for partition in range(_PARTITIONS):
            sequences = np.arange(first + partition, min(first + _READ, _RECORDS), _PARTITIONS)
            audit.store(partition, 0 * sequences, sequences)
    arrivals = Arrivals(audit.arrived_s, _RATE)
    found = audit.counts()["lost"], round(arrivals.stall_s(0)), round(arrivals.recovery_s([10]) or 0)
    arrivals.over_time()
    assert found == (_LOST, 9, 9), found
    return time.monotonic() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def measure() -> Iterator[bool]:
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        seconds, memory_mb = pool.submit(audit_a_history).result()
    yield show("auditing 10 million records: time", seconds, 10, "s")
    yield show("auditing 10 million records: memory", memory_mb, 300, "MB")
