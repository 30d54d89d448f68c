"""What the reference producer writes for consumers to read, and what they must find there."""

import struct
import time
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import cycle, islice, repeat
from math import ceil, gcd

from confluent_kafka import murmur2

from fairlane.host.proc import pinned_thread
from fairlane.kafka.admin import total_of
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.reference import ReferenceProducer
from fairlane.model.workload import STAMP_BYTES, Workload
from fairlane.protocol.messages import STAMP_HEADER, Offsets, Passed
from fairlane.trials.outcome import InvalidError
from fairlane.trials.pool import Pool

# Long enough for every batch to fill, so that the topic's shape does not depend on this host's speed.
_LINGER_MS = 1000
_STAMP = struct.Struct(">qII")


class FilledTopics:
    """Record n of each topic is pool entry n. Its key chooses its partition, or else they take turns."""

    def __init__(self, topics: tuple[str, ...], workload: Workload, pool: Pool) -> None:
        self._workload = workload
        self._pool = pool
        self._digests: dict[tuple[int, int], int] = {}
        partitions = workload.partitions
        # The partitions of the first records, after which they repeat.
        self._turns = list(range(partitions))
        if workload.keys_choose_partitions:
            of_key = {key: murmur2(key or b"", partitions) for key in set(pool.keys)}
            self._turns = [of_key[key] for key in pool.keys]

        everywhere = len(topics) * partitions
        asked = workload.backlog or workload.messages
        total = asked or everywhere * ceil(
            workload.prefill.size / max(1.0, pool.mean_size + workload.headers.bytes) / everywhere
        )
        self._counts = {topic: len(range(index, total, len(topics))) for index, topic in enumerate(topics)}
        self.ends: Offsets = {topic: self._ends_of(count) for topic, count in self._counts.items()}
        sizes = [len(key or b"") + len(value) for key, value in zip(pool.keys, pool.values, strict=True)]
        self.bytes = sum(
            count // len(sizes) * sum(sizes) + sum(sizes[: count % len(sizes)])
            for count in self._counts.values()
        )

    def records(self, topic: str) -> Iterator[tuple[int, bytes | None, bytes]]:
        return islice(pool_records(self._pool, self._turns), self._counts[topic])

    def offsets_after(self, records: int) -> Offsets:
        """Where a consumer stands that has read up to so many, evenly from the partitions that had any."""
        ends = [end for partitions in self.ends.values() for end in partitions.values()]
        levels = range(max(ends) + 1)
        level = bisect_right(levels, records, key=lambda level: sum(min(level, end) for end in ends)) - 1
        return {
            topic: {partition: min(level, end) for partition, end in partitions.items()}
            for topic, partitions in self.ends.items()
        }

    def write(self, cluster: Cluster, cpus: frozenset[int]) -> Offsets:
        """Gives the offsets at which its records start."""
        starts = cluster.admin.end_offsets(list(self.ends), self._workload.partitions)
        with pinned_thread(cpus):
            producer = ReferenceProducer(cluster, self._workload.prefill, linger_ms=_LINGER_MS)
            for topic in self.ends:
                producer.send(topic, self.records(topic), self._pool.endless_headers())
            producer.flush()
        stored = {
            topic: {partition: end - starts[topic][partition] for partition, end in ends.items()}
            for topic, ends in cluster.admin.end_offsets(list(self.ends), self._workload.partitions).items()
        }
        if stored != self.ends:
            raise BrokerLostError(
                f"the broker stored {total_of(stored):,} of {total_of(self.ends):,} records"
            )
        return starts

    def write_stamped(
        self, cluster: Cluster, cpus: frozenset[int], transactional_id: str = ""
    ) -> ReferenceProducer:
        """As one further instance, for an audit. With an id, they are in a transaction that is left open."""
        workload, written = self._workload, 0
        with pinned_thread(cpus):
            producer = ReferenceProducer(
                cluster, workload.prefill, linger_ms=_LINGER_MS, transactional_id=transactional_id
            )
            if transactional_id:
                producer.begin()
            for topic, count in self._counts.items():
                numbers = range(written, written := written + count)
                stamps = map(_STAMP.pack, repeat(time.monotonic_ns()), repeat(workload.instances), numbers)
                records, headers = self.records(topic), self._pool.endless_headers()
                if workload.stamp == "header":
                    stamped = zip(headers, stamps, strict=False)
                    headers = ([*(own or ()), (STAMP_HEADER, stamp)] for own, stamp in stamped)
                else:
                    paired = zip(records, stamps, strict=True)
                    records = ((at, key, stamp + value[STAMP_BYTES:]) for (at, key, value), stamp in paired)
                producer.send(topic, records, headers)
            producer.flush()
        return producer

    def check_digests(self, passed: Passed) -> None:
        counted = 0
        for topic, partitions in passed.digests.items():
            for partition, (count, crc) in partitions.items():
                counted += count
                stored = self.ends.get(topic, {}).get(partition, 0)
                if count > stored or crc != self._digest(partition, count):
                    raise InvalidError(
                        f"the digest of the {count:,} records read from partition {partition} "
                        "is not that of the records stored there: one was lost, changed or read twice"
                    )
        if counted != passed.records:
            raise InvalidError(f"{passed.records:,} records were received, but the digests cover {counted:,}")

    def _ends_of(self, count: int) -> dict[int, int]:
        ends = dict.fromkeys(range(self._workload.partitions), 0)
        whole, rest = divmod(count, len(self._turns))
        for index, partition in enumerate(self._turns):
            ends[partition] += whole + (index < rest)
        return ends

    def _digest(self, partition: int, count: int) -> int:
        if (partition, count) not in self._digests:
            self._digests[partition, count] = self._crc_of(partition, count)
        return self._digests[partition, count]

    def _crc_of(self, partition: int, count: int) -> int:
        """The running CRC-32 of a partition's first records."""
        if not count:
            return 0
        pool = self._pool
        entries = [
            (pool.keys[index] or b"") + pool.values[index] for index in self._cycle_of(partition, count)
        ]
        whole, crc = b"".join(entries), 0
        for _ in range(count // len(entries)):
            crc = zlib.crc32(whole, crc)
        return zlib.crc32(b"".join(entries[: count % len(entries)]), crc)

    def _cycle_of(self, partition: int, most: int) -> list[int]:
        """The pool entries in a partition, until they repeat."""
        if self._workload.keys_choose_partitions:
            return self._entries_by_partition[partition][:most]
        size, step = len(self._pool), len(self._turns)
        return [(partition + step * turn) % size for turn in range(min(most, size // gcd(size, step)))]

    @cached_property
    def _entries_by_partition(self) -> dict[int, list[int]]:
        entries = defaultdict(list)
        for index, partition in enumerate(self._turns):
            entries[partition].append(index)
        return entries


def pool_records(pool: Pool, partitions: Iterable[int]) -> Iterator[tuple[int, bytes | None, bytes]]:
    return zip(cycle(partitions), cycle(pool.keys), cycle(pool.values))
