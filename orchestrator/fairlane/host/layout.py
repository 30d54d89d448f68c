"""Dividing a host's cores among the broker, the orchestrator and the clients."""

from itertools import pairwise

from fairlane.common.errors import HostError, InputError
from fairlane.host.topology import Core, Topology, cpus_of
from fairlane.model.cpus import CpuLayout, CpuRequest, format_cpus

# With fewer, a core of its own for the nearly idle orchestrator would starve the broker.
_CORES_TO_SPARE_ONE = 4


def plan_cpus(topology: Topology, request: CpuRequest | None = None) -> CpuLayout:
    return _automatic(topology) if request is None else _requested(topology, request)


def describe_cpus(layout: CpuLayout) -> str:
    """As a study's `cpus` key would hold it."""
    sets = {"broker": layout.broker, "orchestrator": layout.orchestrator, "client": layout.client}
    return "{" + ", ".join(f'{name}: "{format_cpus(cpus)}"' for name, cpus in sets.items()) + "}"


def _automatic(topology: Topology) -> CpuLayout:
    server, client = _halves(tuple(sorted(topology.cores, key=lambda core: not core.is_slow)))
    # On cores of two types, a client's speed would depend on where the kernel happens to put its threads.
    slow = topology.slow_among(cpus_of(client))
    server, client = server + topology.within(slow), topology.within(cpus_of(client) - slow)
    if len(server) >= _CORES_TO_SPARE_ONE:
        return _layout(topology, cpus_of(server[:-1]), server[-1].cpus, cpus_of(client))
    return _layout(topology, cpus_of(server), cpus_of(server), cpus_of(client))


def _halves(cores: tuple[Core, ...]) -> tuple[tuple[Core, ...], tuple[Core, ...]]:
    """Cuts between two NUMA nodes if that leaves each side a third. A single core is both halves."""
    count = len(cores)
    if count == 1:
        return cores, cores
    borders = [at for at, (left, right) in enumerate(pairwise(cores), 1) if left.node != right.node]
    even_enough = [at for at in borders if 3 * min(at, count - at) >= count]
    cut = min(even_enough, key=lambda at: abs(2 * at - count), default=count // 2)
    return cores[:cut], cores[cut:]


def _requested(topology: Topology, request: CpuRequest) -> CpuLayout:
    asked = request.orchestrator or frozenset()
    for name, cpus in (("broker", request.broker), ("orchestrator", asked)):
        if shared := cpus & request.client:
            raise InputError(
                f"cpus: {name} and client both have CPU {format_cpus(shared)}, so one would slow the other. "
                "Give the client CPUs of its own, or write cpus: auto."
            )
    wanted = request.broker | request.client | asked
    if not wanted <= topology.cpus:
        fitting = describe_cpus(_automatic(topology)) if len(topology.cores) > 1 else "auto"
        raise HostError(
            f"cpus asks for {format_cpus(wanted)}, but this host allows {format_cpus(topology.cpus)}. "
            f"cpus: {fitting} would fit."
        )
    unused = (core.cpus for core in topology.cores if not core.cpus & wanted)
    return _layout(topology, request.broker, asked or next(unused, request.broker), request.client)


def _layout(
    topology: Topology, broker: frozenset[int], orchestrator: frozenset[int], client: frozenset[int]
) -> CpuLayout:
    client_cores = topology.within(client)
    producer, consumer = _halves(client_cores)
    return CpuLayout(
        broker=broker,
        orchestrator=orchestrator,
        client=client,
        producer=cpus_of(producer),
        consumer=cpus_of(consumer),
        broker_cores=len(topology.within(broker)),
        client_cores=len(client_cores),
    )
