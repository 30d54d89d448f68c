"""Which logical CPUs share a core, and which cores share a NUMA node."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fairlane.host.kernel import ROOT, allowed_cpus, read_int, read_text
from fairlane.model.cpus import parse_cpus

_SAME_TYPE = 0.85  # of the highest capacity; cores of one type can differ a little in their top speed


@dataclass(frozen=True)
class Core:
    node: int
    cpus: frozenset[int]
    is_slow: bool = False  # an efficiency core, beside faster ones


@dataclass(frozen=True)
class Topology:
    """Only the CPUs that fairlane may use, in order of node and then of number."""

    cores: tuple[Core, ...]

    @property
    def cpus(self) -> frozenset[int]:
        return cpus_of(self.cores)

    @property
    def nodes(self) -> int:
        return len({core.node for core in self.cores})

    def slow_among(self, cpus: frozenset[int]) -> frozenset[int]:
        """Empty if these CPUs are all of one type."""
        slow = cpus_of(core for core in self.within(cpus) if core.is_slow)
        return frozenset() if slow == cpus else slow

    def within(self, cpus: frozenset[int]) -> tuple[Core, ...]:
        """The cores that hold any of these CPUs, each cut down to them."""
        return tuple(replace(core, cpus=core.cpus & cpus) for core in self.cores if core.cpus & cpus)


def cpus_of(cores: Iterable[Core]) -> frozenset[int]:
    return frozenset(cpu for core in cores for cpu in core.cpus)


def read_topology(root: Path = ROOT, allowed: frozenset[int] | None = None) -> Topology:
    """Where the kernel does not say, each CPU is a core of its own on node 0."""
    system = root / "sys/devices/system"
    node_of = {
        cpu: int(folder.name.removeprefix("node"))
        for folder in system.glob("node/node[0-9]*")
        for cpu in _cpu_list(folder / "cpulist")
    }
    members: dict[int, set[int]] = defaultdict(set)
    for cpu in allowed or allowed_cpus():
        siblings = _cpu_list(system / f"cpu/cpu{cpu}/topology/thread_siblings_list")
        members[min(siblings, default=cpu)].add(cpu)
    slow = _slow_cpus(root)
    cores = (Core(node_of.get(min(cpus), 0), frozenset(cpus), min(cpus) in slow) for cpus in members.values())
    return Topology(tuple(sorted(cores, key=lambda core: (core.node, min(core.cpus)))))


def _slow_cpus(root: Path) -> frozenset[int]:
    """Intel lists its efficiency cores, and Arm gives each CPU a capacity."""
    capacities = {
        int(path.parent.name.removeprefix("cpu")): read_int(path) or 0
        for path in root.glob("sys/devices/system/cpu/cpu[0-9]*/cpu_capacity")
    }
    least = _SAME_TYPE * max(capacities.values(), default=0)
    return _cpu_list(root / "sys/devices/cpu_atom/cpus") | {
        cpu for cpu, each in capacities.items() if each < least
    }


def _cpu_list(path: Path) -> frozenset[int]:
    text = read_text(path)
    return parse_cpus(text) if text else frozenset()
