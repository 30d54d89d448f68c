"""The network between the clients and fairlane's own brokers, which a relay stands in for."""

import select
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

from fairlane.common.clock import seconds_since
from fairlane.kafka.errors import BrokerLostError
from fairlane.model.workload import Network
from fairlane.runtimes.base import Program, Runtime, Toolchain, WorkerHandle
from fairlane.runtimes.builds import Build, Recipe

_PATIENCE_S = 10
_PINGS = 5
_SOURCE = Path(__file__).parent / "relay"

RELAY_RECIPE = Recipe("relay", "1", Toolchain("go"), _SOURCE, ("sh", "{source}/build.sh"))


def relay_program(build: Build, cpus: frozenset[int], log: Path) -> Program:
    return Program("relay", build.toolchain, build.fill(("{build}/relay",)), cpus, log)


class Link:
    """Its relay runs only while trials want a network, and starts anew when they want another."""

    def __init__(self, runtime: Runtime, program: Program, routes: Mapping[int, int]) -> None:
        """`routes` lead from the port that a node advertises to the one that it listens on."""
        self._runtime, self._program, self._routes = runtime, program, routes
        self._network: Network | None = None
        self._relay: WorkerHandle | None = None
        self._echo_port = 0

    @property
    def bootstrap(self) -> str:
        return ",".join(f"127.0.0.1:{port}" for port in self._routes)

    def shape(self, network: Network | None) -> None:
        if network != self._network:
            self.stop()
            if network:
                self._start(network)

    def clear(self) -> None:
        """Lets through at once what is still under way, so that what comes next has the whole bandwidth."""
        if self._relay and self._network and self._network.bandwidth:
            self.cpu_ns()
            with suppress(OSError):  # then it gives no answer either
                self._relay.write(b"clear\n")
            self._next_line(self._relay, "gave no answer")

    def cpu_ns(self) -> int:
        """Raises BrokerLostError if the relay should be running, and is not."""
        if self._relay is None:
            return 0
        sample = self._relay.sample(quick=True)
        if sample is None:
            raise BrokerLostError(f"the network's relay {self._relay.ending() or 'ended'}")
        if sample.stopped:
            raise BrokerLostError("the network's relay was stopped by a signal")
        return sample.cpu_ns

    def round_trip_ms(self) -> float:
        """Of one byte, by the median of a few."""
        self.cpu_ns()
        times_s = []
        try:
            with socket.create_connection(("127.0.0.1", self._echo_port), _PATIENCE_S) as echo:
                for _ in range(_PINGS):
                    began_ns = time.monotonic_ns()
                    echo.sendall(b".")
                    if not echo.recv(1):
                        raise ConnectionResetError
                    times_s.append(seconds_since(began_ns))
        except OSError:
            raise BrokerLostError("the network's relay gave no answer") from None
        return 1000 * median(times_s)

    def stop(self) -> None:
        if self._relay:
            self._relay.kill()
        self._relay = self._network = None

    def _start(self, network: Network) -> None:
        command = (
            *self._program.command,
            f"-delay={network.rtt_ms}ms",
            f"-jitter={network.jitter_ms}ms",
            f"-rate={network.bandwidth or 0}",
            *(f"127.0.0.1:{port}=127.0.0.1:{behind}" for port, behind in self._routes.items()),
        )
        self._relay = self._runtime.start_worker(replace(self._program, command=command))
        echo_address = self._next_line(self._relay, "did not start")
        self._echo_port, self._network = int(echo_address.rpartition(b":")[2]), network

    def _next_line(self, relay: WorkerHandle, failure: str) -> bytes:
        said = b""
        while not said.endswith(b"\n"):
            more = relay.read() if select.select([relay], [], [], _PATIENCE_S)[0] else None
            if more is None:
                raise BrokerLostError(f"the network's relay {failure}; see {self._program.log}")
            said += more
        return said
