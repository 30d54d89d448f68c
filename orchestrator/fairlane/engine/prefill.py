"""The topic that every client of a consume block reads, and what it must be found to hold."""

from collections.abc import Iterator
from itertools import cycle, islice
from math import ceil

from fairlane.engine.faults import InvalidError
from fairlane.engine.pool import Pool
from fairlane.host.proc import pinned_thread
from fairlane.kafka.admin import total_of
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.reference import ReferenceProducer
from fairlane.model.study import Workload
from fairlane.protocol.messages import Offsets, Passed

# Long enough for every batch to fill, so that the topic's shape does not depend on this host's speed.
_LINGER_MS = 1000


class FilledTopics:
    """Record n of each topic is pool entry n, in partition n modulo the partitions."""

    def __init__(self, topics: tuple[str, ...], workload: Workload, pool: Pool) -> None:
        self._workload = workload
        self._pool = pool
        self._digests: dict[tuple[int, int], int] = {}
        partitions = workload.partitions
        wanted = workload.messages or workload.prefill.size / max(1.0, pool.mean_size)
        each = ceil(wanted / len(topics) / partitions)
        self._count = each * partitions
        self.ends: Offsets = {topic: dict.fromkeys(range(partitions), each) for topic in topics}
        sizes = [len(key or b"") + len(value) for key, value in zip(pool.keys, pool.values, strict=True)]
        turns, rest = divmod(self._count, len(pool))
        self.bytes = len(topics) * (turns * sum(sizes) + sum(sizes[:rest]))

    def write(self, cluster: Cluster, cpus: frozenset[int]) -> None:
        with pinned_thread(cpus):
            producer = ReferenceProducer(cluster, self._workload.prefill, linger_ms=_LINGER_MS)
            for topic in self.ends:
                producer.send(topic, islice(pool_records(self._pool, self._workload.partitions), self._count))
            producer.flush()
        stored = cluster.admin.end_offsets(list(self.ends), self._workload.partitions)
        if stored != self.ends:
            raise BrokerLostError(
                f"the broker stored {total_of(stored):,} of {total_of(self.ends):,} records"
            )

    def check_digests(self, passed: Passed) -> None:
        counted = 0
        for topic, partitions in passed.digests.items():
            for partition, (count, crc) in partitions.items():
                counted += count
                if count > self.ends.get(topic, {}).get(partition, 0) or crc != self._digest(
                    partition, count
                ):
                    raise InvalidError(
                        f"the digest of the {count:,} records read from partition {partition} "
                        "is not that of the records stored there: one was lost, changed or read twice"
                    )
        if counted != passed.records:
            raise InvalidError(f"{passed.records:,} records were received, but the digests cover {counted:,}")

    def _digest(self, partition: int, count: int) -> int:
        if (partition, count) not in self._digests:
            self._digests[partition, count] = self._pool.digest(partition, self._workload.partitions, count)
        return self._digests[partition, count]


def pool_records(pool: Pool, partitions: int) -> Iterator[tuple[int, bytes | None, bytes]]:
    return zip(cycle(range(partitions)), cycle(pool.keys), cycle(pool.values))
