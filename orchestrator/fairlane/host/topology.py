"""Which logical CPUs share a core, and which cores share a NUMA node."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fairlane.host.kernel import ROOT, allowed_cpus, read_text
from fairlane.model.cpus import parse_cpus


@dataclass(frozen=True)
class Core:
    node: int
    cpus: frozenset[int]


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

    def within(self, cpus: frozenset[int]) -> tuple[Core, ...]:
        """The cores that hold any of these CPUs, each cut down to them."""
        return tuple(Core(core.node, core.cpus & cpus) for core in self.cores if core.cpus & cpus)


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
    cores = (Core(node_of.get(min(cpus), 0), frozenset(cpus)) for cpus in members.values())
    return Topology(tuple(sorted(cores, key=lambda core: (core.node, min(core.cpus)))))


def _cpu_list(path: Path) -> frozenset[int]:
    text = read_text(path)
    return parse_cpus(text) if text else frozenset()
