"""A cluster in use. One that fairlane did not start has no nodes to watch."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairlane.clients import JVM_THREADS, Connection
from fairlane.common.clock import wait_until
from fairlane.common.sizes import MIB
from fairlane.host.procfs import ProcessSample
from fairlane.kafka.admin import Admin
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.issuer import Issuer
from fairlane.kafka.link import Link
from fairlane.kafka.tokens import TokenFile, tokens_of
from fairlane.model.study import Broker
from fairlane.model.trial import ThreadRole
from fairlane.model.workload import Network
from fairlane.runtimes.base import ServiceHandle

# Network threads and request handlers both show as data-plane-kafk, since the kernel keeps 15 characters.
_THREADS: tuple[tuple[str, ThreadRole], ...] = (*JVM_THREADS, ("data-plane-", "network"))

_REST_CORES = 0.25
_NEARLY_FULL_BYTES = 16 * MIB


def broker_thread_role(name: str) -> ThreadRole:
    return next((role for pattern, role in _THREADS if re.match(pattern, name)), "application")


@dataclass(frozen=True)
class Node:
    name: str  # "broker", or one of several: "broker 2"
    handle: ServiceHandle
    metrics_port: int

    def sample(self, *, quick: bool = True) -> ProcessSample:
        sample = self.handle.sample(quick=quick)
        if sample is None:
            full = ", with its storage full" if self.handle.storage_free() < _NEARLY_FULL_BYTES else ""
            raise BrokerLostError(f"the {self.name} {self.handle.ending() or 'ended'}{full}")
        if sample.stopped:
            raise BrokerLostError(f"the {self.name} was stopped by a signal")
        return sample


class Cluster:
    def __init__(
        self,
        spec: Broker,
        connection: Connection,
        nodes: Sequence[Node] = (),
        link: Link | None = None,
        issuer: Issuer | None = None,
    ) -> None:
        self.spec = spec
        self.connection = connection
        self.nodes = nodes
        self.link = link
        self.admin = Admin(connection)
        self.paused: set[str] = set()  # the nodes that a planned fault has frozen
        self._issuer = issuer
        self._lock = threading.Lock()  # experiments run side by side
        self._token_file: TokenFile | None = None
        self._deleted: list[str] = []  # topics whose files a node may still hold

    def connection_over(self, network: Network | None) -> Connection:
        """For a measured client. fairlane's own calls take `connection`, which is direct."""
        if self.link:
            self.link.shape(network)
        if network is None:
            return self.connection
        assert self.link
        return replace(self.connection, bootstrap=self.link.bootstrap)

    def token_file(self, scratch: Path) -> str | None:
        """For a measured client, if it logs in by token."""
        with self._lock:
            if self.connection.has_tokens and not self._token_file:
                self._token_file = TokenFile(tokens_of(self.connection), scratch)
        return str(self._token_file.path) if self._token_file else None

    def clear_link(self) -> None:
        """Call only while nothing is being measured."""
        if self.link:
            self.link.clear()

    def relay_cpu_ns(self) -> int:
        return self.link.cpu_ns() if self.link else 0

    def samples(self, *, quick: bool = True) -> dict[str, ProcessSample]:
        """Raises BrokerLostError if a node or the relay is gone."""
        self.relay_cpu_ns()
        with self._lock:
            running = [node for node in self.nodes if node.name not in self.paused]
            return {node.name: node.sample(quick=quick) for node in running}

    def storage_used(self) -> int:
        return sum(node.handle.storage_used() for node in self.nodes)

    def check_running(self) -> None:
        self.samples()

    def check_answering(self) -> None:
        self.check_running()
        if self.admin.describe(timeout_s=10) is None:
            self.check_running()
            raise BrokerLostError("the broker gave no answer for 10 s")

    def delete(self, topics: Sequence[str]) -> None:
        """`settle` waits for their files to go."""
        self.admin.delete(topics)
        self._deleted += topics

    def unfilled_memory(self) -> int:
        """What its storage can yet take of the host's memory."""
        is_in_memory = self.nodes and self.spec.storage == "tmpfs"
        return self.spec.storage_size - self.storage_used() if is_in_memory else 0

    def settle(self) -> None:
        """Waits until deleted topics are gone and the broker is idle, so that no trial pays for the last."""
        partition_folders = tuple(f"{topic}-" for topic in self._deleted)

        def is_freed() -> bool:
            self.check_running()
            return not any(node.handle.storage_used(partition_folders) for node in self.nodes)

        if not wait_until(is_freed, 40, 0.03):  # Kafka 3.7 deletes nothing in its first 30 s
            raise BrokerLostError("the broker did not free a deleted topic's storage")
        self._deleted = []
        self.wait_idle()

    def wait_idle(self) -> None:
        def cores() -> float:
            before = self.samples().values()
            time.sleep(0.05)
            pairs = zip(before, self.samples().values(), strict=True)
            return sum((now.cpu_ns - then.cpu_ns) / (now.at_ns - then.at_ns) for then, now in pairs)

        self.clear_link()
        wait_until(lambda: not self.nodes or cores() < _REST_CORES, 3, every_s=0)

    def stop(self) -> None:
        if self._token_file:
            self._token_file.stop()
        if self.link:
            self.link.stop()
        for node in self.nodes:
            node.handle.kill()
        if self._issuer:
            self._issuer.stop()
