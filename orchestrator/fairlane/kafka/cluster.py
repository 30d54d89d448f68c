"""One KRaft broker on loopback, started and removed by fairlane."""

import re
import secrets
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from fairlane.clients import JVM_THREADS
from fairlane.kafka.admin import Admin
from fairlane.kafka.errors import BrokerLostError
from fairlane.model.clock import SECOND
from fairlane.model.errors import HostError, InputError
from fairlane.model.samples import ProcessSample
from fairlane.model.study import MIB, Broker
from fairlane.model.trial import ThreadRole
from fairlane.runtimes.base import Program, Runtime, ServiceHandle, Storage, Toolchain
from fairlane.runtimes.builds import Build, Recipe

# Network threads and request handlers both show as data-plane-kafk, since the kernel keeps 15 characters.
_THREADS: tuple[tuple[str, ThreadRole], ...] = (*JVM_THREADS, ("data-plane-", "network"))

_START_TIMEOUT_S = 120
_START_TRIES = 3
_REST_CORES = 0.25
_REST_SLACK_BYTES = 16 * MIB
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    # At Kafka's defaults, rolled segments and deleted topics would hold their space for minutes.
    "log.retention.check.interval.ms": "200",
    "log.initial.task.delay.ms": "100",
    "log.segment.delete.delay.ms": "100",
}


def broker_thread_role(name: str) -> ThreadRole:
    return next((role for pattern, role in _THREADS if re.match(pattern, name)), "application")


def broker_recipe(version: str) -> Recipe:
    source = Path(__file__).parent / "broker"
    return Recipe("broker", version, Toolchain("java"), source, ("sh", "{source}/build.sh"))


@dataclass(frozen=True)
class BrokerSite:
    """Where a run's brokers live."""

    runtime: Runtime
    cpus: frozenset[int]
    scratch: Path
    log: Path


class Cluster:
    def __init__(self, spec: Broker, handle: ServiceHandle, port: int, metrics_port: int) -> None:
        self.spec = spec
        self.handle = handle
        self.bootstrap = f"127.0.0.1:{port}"
        self.metrics_port = metrics_port
        self.admin = Admin(self.bootstrap)
        self._stored_at_rest = 0

    def sample(self, *, quick: bool = True) -> ProcessSample:
        sample = self.handle.sample(quick=quick)
        if sample is None:
            full = ", with its storage full" if self.handle.storage_free() < _REST_SLACK_BYTES else ""
            raise BrokerLostError(f"the broker {self.handle.ending() or 'ended'}{full}")
        if sample.stopped:
            raise BrokerLostError("the broker was stopped by a signal")
        return sample

    def check_running(self) -> None:
        self.sample()

    def check_answering(self) -> None:
        self.check_running()
        if self.admin.cluster_id(timeout_s=10) is None:
            self.check_running()
            raise BrokerLostError("the broker gave no answer for 10 s")

    def mark_storage(self) -> None:
        """Call before making topics: `settle` waits for storage to come back to this."""
        self._stored_at_rest = self.handle.storage_used()

    def settle(self) -> None:
        """Waits until deleted topics are gone and the broker is idle, so that no trial pays for the last."""
        deadline = time.monotonic() + 40  # Kafka 3.7 deletes nothing in its first 30 s
        while self.handle.storage_used() > self._stored_at_rest + _REST_SLACK_BYTES:
            if time.monotonic() > deadline:
                raise BrokerLostError("the broker did not free a deleted topic's storage")
            self.check_running()
            time.sleep(0.03)
        self.wait_idle()

    def wait_idle(self) -> None:
        deadline = time.monotonic() + 3
        before = self.sample()
        while time.monotonic() < deadline:
            time.sleep(0.05)
            after = self.sample()
            if after.cpu_ns - before.cpu_ns < _REST_CORES * (after.at_ns - before.at_ns):
                return
            before = after

    def stop(self) -> None:
        self.handle.kill()


def start_cluster(site: BrokerSite, spec: Broker, build: Build) -> Cluster:
    # Another program can take a port between our finding it free and the broker's binding it.
    for _ in range(_START_TRIES):
        log_start = site.log.stat().st_size if site.log.exists() else 0
        try:
            return _start_once(site, spec, build)
        except BrokerLostError as error:
            cause = str(error)
        log = site.log.read_bytes()[log_start:].decode(errors="replace").splitlines()
        if refusal := next((line for line in log if "ConfigException" in line), None):
            raise InputError(
                f"The broker refused its settings; mend broker.settings in the study.\n  {refusal}"
            )
    ending = "\n".join(f"  {line}" for line in [line for line in log if not line.startswith("\t")][-8:])
    raise HostError(f"The broker did not start: {cause}. The end of {site.log}:\n{ending}")


def _start_once(site: BrokerSite, spec: Broker, build: Build) -> Cluster:
    port, controller_port, metrics_port = free_ports(3)
    cluster_id = "f" + secrets.token_hex(10) + "A"  # 16 bytes in base64, with no dash in front
    listeners = {
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
    }
    properties = site.scratch / "server.properties"
    properties.write_text(
        "".join(
            f"{_escaped(name)}={_escaped(value)}\n"
            for name, value in (_SETTINGS | spec.settings | listeners).items()
        )
    )
    heap = spec.heap // MIB * MIB
    arguments = (str(properties), cluster_id, str(heap), str(metrics_port))
    command = (*build.fill(("sh", "{source}/run.sh", "{build}")), *arguments)
    program = Program("broker", build.toolchain, command, site.cpus, site.log)
    handle = site.runtime.start_service(program, Storage(spec.storage, spec.storage_size))
    try:
        cluster = Cluster(spec, handle, port, metrics_port)
        _await_answer(cluster, cluster_id)
    except BaseException:
        handle.kill()
        raise
    return cluster


def _await_answer(cluster: Cluster, cluster_id: str) -> None:
    deadline = time.monotonic_ns() + _START_TIMEOUT_S * SECOND
    # The id proves that the broker on this port is ours, before any load goes to it.
    while cluster.admin.cluster_id(timeout_s=0.5) != cluster_id:
        cluster.check_running()
        if time.monotonic_ns() > deadline:
            raise BrokerLostError(f"it answered no request within {_START_TIMEOUT_S} s")
        time.sleep(0.1)
    cluster.mark_storage()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _escaped(text: str) -> str:
    """For a Java properties file, which is read as Latin-1 and gives backslashes a meaning."""
    units = memoryview(text.encode("utf-16")[2:]).cast("H")
    return "".join(
        chr(unit) if 32 < unit < 127 and chr(unit) not in "\\=" else f"\\u{unit:04x}" for unit in units
    )
