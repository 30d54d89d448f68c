import zlib
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.model.workload import Keys, Workload
from fairlane.protocol.messages import Passed
from fairlane.trials.outcome import InvalidError
from fairlane.trials.pool import Pool
from fairlane.trials.prefill import FilledTopics


def read(filled):
    digests = defaultdict(lambda: defaultdict(lambda: (0, 0)))
    for topic in filled.ends:
        for partition, key, value in filled.records(topic):
            count, crc = digests[topic][partition]
            digests[topic][partition] = count + 1, zlib.crc32(key + value, crc)
    records = sum(count for partitions in digests.values() for count, _ in partitions.values())
    return Passed(type="passed", start_ns=0, end_ns=1, records=records, bytes=0, digests=digests)


@given(
    entries=st.lists(st.tuples(st.binary(min_size=1, max_size=3), st.binary(max_size=9)), min_size=1),
    topics=st.integers(1, 3),
    partitions=st.integers(1, 12),
    messages=st.integers(1, 200),
    partitioner=st.sampled_from(["library", "round-robin"]),
)
def test_ends_bytes_and_digests_are_those_of_the_records_one_by_one(
    entries, topics, partitions, messages, partitioner
):
    pool = Pool(*map(list, zip(*entries, strict=True)))
    workload = Workload(
        kind="consume", keys=Keys(count=1), partitions=partitions, messages=messages, partitioner=partitioner
    )
    filled = FilledTopics(tuple("abc"[:topics]), workload, pool)
    written = [(topic, *record) for topic in filled.ends for record in filled.records(topic)]

    assert len(written) == messages
    assert filled.bytes == sum(len(key + value) for _, _, key, value in written)
    assert Counter(record[:2] for record in written) == Counter(
        {(topic, number): end for topic, ends in filled.ends.items() for number, end in ends.items()}
    )
    if partitioner == "library":
        assert len({record[1:3] for record in written}) == len({record[2] for record in written})
    passed = read(filled)
    filled.check_digests(passed)
    partition, (count, crc) = next(iter(passed.digests["a"].items()))
    passed.digests["a"][partition] = count, crc ^ 1
    with pytest.raises(InvalidError, match="digest"):
        filled.check_digests(passed)


@pytest.mark.parametrize(("records", "offsets"), [(0, [0, 0, 0]), (7, [2, 2, 2]), (10, [4, 3, 3])])
def test_a_consumer_is_taken_to_read_its_partitions_evenly(records, offsets):
    filled = FilledTopics(("a",), Workload(kind="consume", partitions=3, messages=10), Pool([None], [b"v"]))
    assert list(filled.offsets_after(records)["a"].values()) == offsets
