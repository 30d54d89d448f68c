"""Counts rebalances by what a group's coordinator has stored, since no admin call tells of them."""

import struct
from collections.abc import Collection

from fairlane.kafka.cluster import Cluster
from fairlane.kafka.reference import read_to_end

_TOPIC = "__consumer_offsets"
_CLASSIC, _CONSUMER = 2, 3  # the types of record that hold a group's generation, or its epoch
_FIRST_FLEXIBLE = 4


class Generations:
    """Make it before the groups' members join."""

    def __init__(self, cluster: Cluster, groups: Collection[str]) -> None:
        self._connection = cluster.connection
        self._positions = cluster.admin.await_end_offsets([_TOPIC], cluster.admin.partitions(_TOPIC))
        self._latest = dict.fromkeys(groups, 0)

    def read(self) -> dict[str, int]:
        """By group. Each rebalance adds 1."""
        for messages in read_to_end(self._connection, self._positions):
            for message in messages:
                self._positions[_TOPIC][message.partition() or 0] = (message.offset() or 0) + 1
                found = generation_in(message.key() or b"", message.value())
                if found and found[0] in self._latest:
                    self._latest[found[0]] = found[1]
        return dict(self._latest)


def generation_in(key: bytes, value: bytes | None) -> tuple[str, int] | None:
    """With its group's name. None for any other record, such as a commit."""
    kind, length = struct.unpack_from(">hh", key)
    if kind not in (_CLASSIC, _CONSUMER) or not value:
        return None
    (version,), at = struct.unpack_from(">h", value), 2
    if kind == _CLASSIC:  # the name of its protocol's type comes first
        at += value[at] if version >= _FIRST_FLEXIBLE else 2 + struct.unpack_from(">h", value, at)[0]
    return key[4 : 4 + length].decode(), struct.unpack_from(">i", value, at)[0]
