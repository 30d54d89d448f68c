"""Pauses, handovers and rebalances, from histories made by hand and at random."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.kafka.generations import generation_in
from fairlane.model.trial import Tenure
from fairlane.trials.faults.arrivals import Arrivals
from fairlane.trials.faults.audit import Audit, UnsentRecordError


def ownership(deliveries, partitions=2):
    """A record a second, in turn to each partition. Each delivery is a record, a time and a member."""
    count = 1 + max(record for record, _, _ in deliveries)
    audit, numbers = Audit(1, count), np.arange(count)
    for record, at_s, member in deliveries:
        audit.deliver(np.array([[0, record, 1]]), np.array([float(at_s)]), member)
    for partition in reversed(range(partitions)):
        own = numbers[partition::partitions]
        audit.store(("t", partition), np.zeros_like(own), own)
    return audit.ownership(rate=1)


def test_a_pause_and_a_handover_are_told_apart():
    found = ownership([(0, 0, 1), (1, 1, 2), (2, 5, 1), (3, 10, 3), (4, 5, 1), (5, 10, 3)])
    assert found.longest_waits_s(since_s=0) == (3, 7)
    assert found.longest_waits_s(since_s=6) == (0, 7)
    assert found.tenures() == (
        Tenure(0, 1, 0, 0),
        Tenure(0, 1, 5, 5),
        Tenure(1, 2, 1, 1),
        Tenure(1, 3, 10, 10),
    )


def test_a_partition_without_records_is_not_paused():
    assert ownership([(n, n, 1) for n in range(30)], partitions=10).longest_waits_s(0) == (0, None)


@given(st.lists(st.integers(1, 3), min_size=2, max_size=30), st.randoms())
def test_a_redelivery_moves_no_partition(members, random):
    first = [(record, record, member) for record, member in enumerate(members)]
    shuffled = [*first, *((record, 100, 4) for record in range(len(members)))]
    random.shuffle(shuffled)
    assert ownership(shuffled).tenures() == ownership(first).tenures()


def test_a_backlog_is_audited_beside_the_schedule():
    audit = Audit(1, 2, backlog=3)
    audit.store(("t", 0), np.array([1, 1, 1, 0, 0]), np.array([0, 1, 2, 0, 1]))
    audit.deliver(np.array([[1, 0, 2], [0, 0, 2]]), np.array([1.0, 2.0]))
    assert audit.counts()["skipped_records"] == 1
    with pytest.raises(UnsentRecordError):
        audit.deliver(np.array([[1, 3, 1]]), np.array([3.0]))


@pytest.mark.parametrize(("backlog_s", "expected"), [(3, 5), (7, 7), (60, None)])
def test_a_group_has_caught_up_once_all_is_on_time(backlog_s, expected):
    arrivals = Arrivals(np.array([5, 5, 5, 5, 5, 5, 6, 7, 8], np.float32), rate=1)
    assert arrivals.caught_up_s(np.array([1, backlog_s], np.float32), usual_s=0) == expected


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (2, struct.pack(">hh8si", 3, 8, b"consumer", 7), ("g", 7)),
        (2, struct.pack(">hB8si", 4, 9, b"consumer", 7), ("g", 7)),
        (3, struct.pack(">hi", 0, 7), ("g", 7)),
        (1, struct.pack(">hq", 3, 7), None),  # a commit
        (2, None, None),
    ],
)
def test_a_generation_is_read_from_the_coordinators_record(kind, value, expected):
    assert generation_in(struct.pack(">hh1s", kind, 1, b"g"), value) == expected
