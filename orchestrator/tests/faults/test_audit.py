"""The checker, on histories made by hand and at random."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.trials.faults import audit
from fairlane.trials.faults.audit import Audit, UnsentRecordError
from fairlane.trials.faults.evidence import has_unknown_outcome

CLEAN = {
    "aborted_reads": 0,
    "lost": 0,
    "duplicated": 0,
    "reordered": 0,
    "skipped_records": 0,
    "unread_records": 0,
    "redelivered": 0,
}


def rows(ranges):
    return np.array(ranges, np.int64).reshape(-1, 3)


def audited(acknowledged, chunks, delivered, instances=1):
    """`chunks` are a partition with some of its records, each an instance and a sequence number."""
    found = Audit(instances, 40 * instances)
    found.acknowledge(rows(acknowledged))
    found.deliver(rows(delivered), np.arange(len(delivered), dtype=float))
    for partition, records in chunks:
        found.store(partition, *np.array(records, np.int64).reshape(-1, 2).T)
    return found


@pytest.mark.parametrize(
    ("acknowledged", "partitions", "delivered", "findings"),
    [
        ("0123", ["02", "13"], "0213", {}),
        ("0123", ["02", "3"], "023", {"lost": 1}),
        ("013", ["0", "13"], "013", {}),  # a send that failed is no loss
        ("013", ["02", "13"], "0123", {}),  # nor is it a fault if it was stored even so
        ("0123", ["0202", "13"], "020213", {"duplicated": 2}),  # neither reordered nor redelivered
        ("0123", ["02", "123"], "0123", {"duplicated": 1}),
        ("0123", ["20", "13"], "0123", {"reordered": 1}),
        ("0123", ["3012"], "0123", {"reordered": 3}),
        ("0123", ["23", "01"], "2301", {}),  # partitions have no order among them
        ("0123", ["02", "13"], "013", {"skipped_records": 1}),
        ("0123", ["02", "13"], "0123233", {"redelivered": 3}),
        ("0123", ["02", "3"], "01123", {"lost": 1}),  # read, and then truncated away
        ("", [], "", {}),
    ],
)
def test_a_history(acknowledged, partitions, delivered, findings):
    def ranges(digits):
        return [(0, int(digit), 1) for digit in digits]

    chunks = [(place, [(0, int(digit)) for digit in digits]) for place, digits in enumerate(partitions)]
    assert audited(ranges(acknowledged), chunks, ranges(delivered)).counts() == CLEAN | findings


RECORDS = st.tuples(st.integers(0, 2), st.integers(0, 19))
RANGES = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 19), st.integers(0, 20)), max_size=8)


@settings(derandomize=True, max_examples=300)
@given(RANGES, st.lists(st.tuples(st.integers(0, 2), st.lists(RECORDS, max_size=15)), max_size=6), RANGES)
def test_a_random_history_gives_what_a_plain_count_does(acknowledged, chunks, delivered):
    def records(ranges):
        return Counter((who, first + step) for who, first, count in ranges for step in range(count))

    stored, highest, reordered = Counter(), {}, 0
    for partition, chunk in chunks:
        for who, number in chunk:
            if not stored[who, number]:
                reordered += number < highest.get((partition, who), -1)
                highest[partition, who] = max(number, highest.get((partition, who), -1))
            stored[who, number] += 1
    seen = records(delivered)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audit, "_AT_ONCE", 7)
        found = audited(acknowledged, chunks, delivered, instances=3)
    assert found.counts() == {
        "aborted_reads": 0,
        "lost": len(records(acknowledged).keys() - stored.keys()),
        "duplicated": stored.total() - len(stored),
        "reordered": reordered,
        "skipped_records": len(stored.keys() - seen.keys()),
        "unread_records": 0,
        "redelivered": sum(max(0, seen[each] - copies) for each, copies in stored.items()),
    }
    for who, number in seen:
        first = next(at for at, each in enumerate(delivered) if (who, number) in records([each]))
        assert found.arrived_s[3 * number + who] == first


@pytest.mark.parametrize("record", [(1, 0, 1), (0, 39, 2), (0, 2**32 - 1, 2**32 - 1)])
def test_a_record_that_nobody_sent_is_refused(record):
    with pytest.raises(UnsentRecordError):
        audited([record], [], [])


@pytest.mark.parametrize(
    ("error", "is_unknown"),
    [
        ("TimeoutException", True),
        ("_MSG_TIMED_OUT", True),
        ("MessageTimedOut", True),
        ("KafkaConnectionError", True),
        ("NOT_ENOUGH_REPLICAS_AFTER_APPEND", True),
        ("write tcp 127.0.0.1:5->127.0.0.1:6: write: broken pipe", True),
        ("EOF", True),
        ("dial tcp 127.0.0.1:6: connect: connection refused", False),
        ("Connection error: connect ECONNREFUSED 127.0.0.1:6", False),
        ("circuit breaker is open", False),
        ("RecordTooLargeException", False),
        ("NOT_ENOUGH_REPLICAS", False),
    ],
)
def test_which_errors_leave_the_outcome_open(error, is_unknown):
    assert has_unknown_outcome(error) == is_unknown


def test_a_send_whose_record_was_stored_is_not_absent():
    found = audited([], [(0, [(0, 1), (0, 2)])], [])
    assert found.absent(rows([(0, 0, 5)])) == 3


@pytest.mark.parametrize(("is_behind", "skipped", "unread"), [(True, 1, 3), (False, 4, 0)])
def test_a_consumer_that_is_behind_has_skipped_only_what_it_passed(is_behind, skipped, unread):
    chunks = [(0, [(0, 0), (0, 2), (0, 4), (0, 6)]), (1, [(0, 1), (0, 3)])]
    counts = audited([(0, 0, 5)], chunks, [(0, 0, 1), (0, 4, 1)]).counts(is_behind=is_behind)
    assert (counts["skipped_records"], counts["unread_records"]) == (skipped, unread)


@pytest.mark.parametrize(
    ("delivered", "may_read_again", "findings"),
    [
        ("012", False, {}),
        ("0112", False, {"aborted_reads": 1}),
        ("01112", False, {"aborted_reads": 1, "redelivered": 1}),
        ("0012", False, {"redelivered": 1}),
        ("0112", True, {"redelivered": 1}),
        ("0123", True, {"aborted_reads": 1}),  # it was never committed
    ],
)
def test_a_delivery_beyond_the_committed_copies_is_of_an_aborted_one(delivered, may_read_again, findings):
    found = audited([], [(("t", 0), [(0, 0), (0, 1), (0, 2)])], [(0, int(each), 1) for each in delivered])
    found.write(np.zeros(5, np.int64), np.array([0, 1, 1, 2, 3]))
    assert found.counts(may_read_again=may_read_again) == CLEAN | findings
