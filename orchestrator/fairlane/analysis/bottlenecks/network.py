"""What a trial put on its network."""

from collections.abc import Iterator

from fairlane.clients.java_terms import as_number
from fairlane.common.sizes import MIB
from fairlane.model.kinds import kind_of
from fairlane.model.saturation import SATURATED
from fairlane.model.study import Broker
from fairlane.model.trial import Trial
from fairlane.model.workload import Role

_RELAYS_PART = 0.25  # of the work on a full CPU set
_AUTOTUNED_BYTES = 4 * MIB  # the most that Linux usually gives a socket that names no size
_BROKER_BUFFER = "102400"
# The client's and the broker's setting, in the direction in which the records go.
_BUFFERS: dict[Role, tuple[str, str]] = {
    "produce": ("send.buffer.bytes", "socket.receive.buffer.bytes"),
    "consume": ("receive.buffer.bytes", "socket.send.buffer.bytes"),
}


def fills_relay(trial: Trial) -> bool:
    cores, cpus = trial.figures.get("relay_cores", 0), trial.cpu_sets.get("broker")
    if not cores or not cpus:
        return False
    is_much_of_full_set = cpus.busy >= SATURATED and cores >= _RELAYS_PART * (
        cores + trial.figures["broker_cores"]
    )
    return is_much_of_full_set or cores >= SATURATED * _connections(trial, _measured_role(trial))


def requests_in_flight(trial: Trial) -> float:
    """On average, by Little's law."""
    each = trial.figures.get("requests_per_s", 0) / _connections(trial, _measured_role(trial))
    return each * trial.figures.get("rtt_ms", 0) / 1000


def bandwidth_share(trial: Trial) -> float:
    if not (network := trial.workload.network) or not network.bandwidth:
        return 0.0
    return _bytes_per_s(trial) * trial.workload.fan_out / network.bandwidth


def buffer_overruns(trial: Trial, broker: Broker) -> Iterator[tuple[str, float]]:
    """Each socket buffer that could not have held a round trip's bytes, with the factor."""
    for worker in trial.workers if trial.workload.network else ():
        each = _bytes_per_s(trial) / _connections(trial, worker.role)
        in_flight = each * trial.figures.get("rtt_ms", 0) / 1000
        own, brokers = _BUFFERS[worker.role]
        sizes = {
            f"{worker.role}r.{own}": worker.common.get(own, "-1"),
            f"broker.settings.{brokers}": broker.settings.get(brokers, _BROKER_BUFFER),
        }
        for name, typed in sizes.items():
            size = as_number(typed) or -1
            room = 2 * size if size > 0 else _AUTOTUNED_BYTES  # Linux doubles a size that is named
            if in_flight > room:
                yield name, in_flight / room


def _measured_role(trial: Trial) -> Role:
    return "consume" if kind_of(trial.workload).measures_consumer else "produce"


def _bytes_per_s(trial: Trial) -> float:
    figures = trial.figures
    wire = figures.get("msgs_per_s", 0) * figures.get("wire_bytes_per_msg", 0)
    return wire or figures.get("mb_per_s", 0) * 1e6


def _connections(trial: Trial, role: Role) -> int:
    """That share the records, as if these were spread evenly over the nodes."""
    workload = trial.workload
    nodes = len({thread.node for thread in trial.threads if thread.process == "broker"}) or 1
    clients = kind_of(workload).readers if role == "consume" else workload.instances
    return clients * min(nodes, workload.partitions)
