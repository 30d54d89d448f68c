"""Takes a node of a restartable cluster down on purpose, and brings it back with its data and address."""

import signal
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fairlane.kafka.cluster import Cluster, Node
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.metrics import MetricsError, is_in_sync, read_duties
from fairlane.model.workload import FaultKind


@dataclass(frozen=True)
class Outage:
    """The signals are those of broker/supervise.sh."""

    cluster: Cluster
    node: Node
    kind: FaultKind

    def begin(self) -> None:
        if self.kind == "pause-broker":
            self.cluster.paused.add(self.node.name)
            self.node.handle.freeze(True)
        else:
            self.node.handle.signal(signal.SIGUSR1 if self.kind == "kill-broker" else signal.SIGUSR2)

    def is_down(self) -> bool:
        """Its metrics agent listens until the JVM has ended."""
        if self.kind != "pause-broker":
            with (
                suppress(OSError),
                socket.create_connection(("127.0.0.1", self.node.metrics_port), timeout=1),
            ):
                return False
        return True

    def end(self) -> None:
        if self.kind == "pause-broker":
            self.node.handle.freeze(False)
            self.cluster.paused.discard(self.node.name)
        else:
            self.node.handle.signal(signal.SIGALRM)


def is_whole(cluster: Cluster) -> bool:
    """Every node is running, and every replica is in sync."""
    return all(is_in_sync(node.metrics_port) for node in cluster.nodes)


def busiest_leader(cluster: Cluster, topics: Sequence[str]) -> Node:
    """If it can be, neither the controller nor a coordinator, so that every trial has the same fault."""
    try:
        duties = {node.name: read_duties(node.metrics_port, topics) for node in cluster.nodes}
    except MetricsError as error:
        raise BrokerLostError(str(error)) from error

    def rank(node: Node) -> tuple[bool, bool, bool, int]:
        own = duties[node.name]
        return own.partitions > 0, not own.is_controller, not own.is_coordinator, own.partitions

    return max(cluster.nodes, key=rank)
