"""What about a Linux host would disturb a run or its figures, and how to fix it."""

import resource
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairlane.host.facts import cpu_quota
from fairlane.host.kernel import ROOT, read_int, read_table, read_text
from fairlane.host.layout import describe_cpus, plan_cpus
from fairlane.host.logout import linger_command, logout_danger
from fairlane.host.proc import sample_host
from fairlane.host.procfs import HostSample
from fairlane.host.topology import Topology
from fairlane.model.cpus import format_cpus
from fairlane.model.manifest import HostFacts

Level = Literal["ok", "note", "warning", "problem"]

# Those that a program reads without a system call. Harnesses read the clock for every paced record.
_FAST_CLOCKS = ("tsc", "kvm-clock", "arch_sys_counter", "hyperv_clocksource_tsc_page", "timebase")
# 100,000 files are the usual advice for a broker. A segment holds one open, and maps its two indexes.
_OPEN_FILES = 100_000
_MAPS = 65_530
_SEGMENTS = 4  # of a rolling partition
_QUIET_LOAD = 0.10
_QUIET_STEAL = 0.01


@dataclass(frozen=True)
class Diagnosis:
    topic: str
    level: Level
    text: str
    fix: str = ""


def kernel_findings(topology: Topology, facts: HostFacts, root: Path = ROOT) -> list[Diagnosis]:
    before = sample_host(root)
    time.sleep(0.5)
    after = sample_host(root)
    return [
        *cpu_findings(topology, facts, root),
        *frequency_findings(facts),
        *load_findings(before, after, topology.cpus),
        swap_finding(root),
        *limit_findings(root),
        clock_finding(facts, root),
        logout_finding(root),
    ]


def cpu_findings(topology: Topology, facts: HostFacts, root: Path) -> list[Diagnosis]:
    counts = f"cores {facts.cores}, logical CPUs {facts.logical_cpus}, NUMA nodes {facts.numa_nodes}"
    findings = [Diagnosis("topology", "ok", f"{facts.cpu_model}; {counts}"), _layout_finding(topology)]
    quota = cpu_quota(root)
    if quota is not None and quota < facts.logical_cpus:
        text = f"a cgroup allows the time of {quota:g} of the {facts.logical_cpus} CPUs, and pauses the rest"
        fix = "Remove the CPU limit, or give the container a cpuset in its place."
        findings.append(Diagnosis("CPU limit", "warning", text, fix))
    if slow := topology.slow_among(topology.cpus):
        text = f"CPUs {format_cpus(slow)} are slower than the others, so the client gets none of them"
        findings.append(Diagnosis("core types", "note", text, "Cores of one type give the steadiest broker."))
    return findings


def _layout_finding(topology: Topology) -> Diagnosis:
    layout = plan_cpus(topology)
    sets = describe_cpus(layout)
    if layout.client & layout.broker:
        text = f"{sets}; with one core, the client shares it with the broker"
        return Diagnosis("CPU sets", "warning", text, "Use a host with at least 2 cores, and better 8.")
    if layout.orchestrator & layout.broker:
        text = f"{sets}; the orchestrator shares the broker's CPUs"
        if layout.producer & layout.consumer:
            text += ", and a latency trial's producer and consumer share a core"
        return Diagnosis("CPU sets", "note", text, "From 8 cores on, each has its own.")
    return Diagnosis("CPU sets", "ok", sets)


def frequency_findings(facts: HostFacts) -> list[Diagnosis]:
    hidden = "not shown to this system, as on most virtual machines"
    governor = Diagnosis("governor", "ok", facts.governor or hidden)
    if facts.governor not in (None, "performance"):
        text = f"{facts.governor}: a lightly loaded core slows down, which adds latency"
        fix = "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"
        governor = Diagnosis("governor", "warning", text, fix)
    turbo = Diagnosis("turbo", "ok", hidden if facts.turbo is None else "off")
    if facts.turbo:
        fix = "In /sys/devices/system/cpu, write 1 to intel_pstate/no_turbo or 0 to cpufreq/boost."
        turbo = Diagnosis("turbo", "warning", "on: a core's speed depends on heat and on its neighbours", fix)
    return [governor, turbo]


def load_findings(before: HostSample, after: HostSample, cpus: frozenset[int]) -> list[Diagnosis]:
    pairs = [(before.cpus[cpu], after.cpus[cpu]) for cpu in cpus & before.cpus.keys() & after.cpus.keys()]
    if not pairs:
        return []
    idle_ns = sum(last.idle_ns - first.idle_ns for first, last in pairs)
    busy = max(0.0, 1 - idle_ns / (len(pairs) * (after.at_ns - before.at_ns)))
    load = Diagnosis("load", "ok", f"the CPUs are {busy:.0%} busy now")
    if busy > _QUIET_LOAD:
        load = Diagnosis("load", "warning", load.text, "End what else runs here; `top` shows it.")
    # An idle guest has nothing to be robbed of, so this looks at the time since boot, which at_ns is.
    stolen = sum(last.steal_ns for _, last in pairs) / (len(pairs) * after.at_ns)
    steal = Diagnosis("steal", "ok", f"the hypervisor has taken {stolen:.1%} of the CPUs' time since boot")
    if stolen > _QUIET_STEAL:
        steal = Diagnosis(
            "steal", "warning", steal.text, "Use dedicated cores, not a shared or burstable VM."
        )
    return [load, steal]


def swap_finding(root: Path) -> Diagnosis:
    if read_table(root / "proc/meminfo", ":").get("SwapTotal", "0 kB") == "0 kB":
        return Diagnosis("swap", "ok", "off")
    text = "on: the broker's tmpfs can be paged out, and trials during which the host swaps are flagged"
    return Diagnosis("swap", "warning", text, "sudo swapoff -a")


def limit_findings(root: Path) -> list[Diagnosis]:
    # The hard limit, since a run raises the soft limit to that.
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    files_fix = "Add `* hard nofile 1048576` to /etc/security/limits.conf, and log in again."
    maps = read_int(root / "proc/sys/vm/max_map_count")
    return [
        _limit(
            "open files",
            None if files == resource.RLIM_INFINITY else files,
            _OPEN_FILES,
            _SEGMENTS,
            files_fix,
        ),
        _limit("memory maps", maps, _MAPS, 2 * _SEGMENTS, "sudo sysctl -w vm.max_map_count=262144"),
    ]


def _limit(topic: str, limit: int | None, enough: int, a_partition: int, fix: str) -> Diagnosis:
    if limit is None:
        return Diagnosis(topic, "ok", "no known limit")
    text = f"at most {limit:,}, which a node reaches at about {limit // a_partition:,} partitions"
    if limit >= enough:
        return Diagnosis(topic, "ok", text)
    return Diagnosis(topic, "warning", f"{text}; {enough:,} or more are advised", fix)


def clock_finding(facts: HostFacts, root: Path) -> Diagnosis:
    if facts.clock_source is None or facts.clock_source in _FAST_CLOCKS:
        return Diagnosis("clock source", "ok", facts.clock_source or "not shown to this system")
    folder = "sys/devices/system/clocksource/clocksource0"
    offered = (read_text(root / folder / "available_clocksource") or "").split()
    fixes = [
        f"echo {name} | sudo tee /{folder}/current_clocksource" for name in _FAST_CLOCKS if name in offered
    ]
    text = f"{facts.clock_source}: reading the time may cost a system call, which slows clients unequally"
    return Diagnosis("clock source", "warning", text, fixes[0] if fixes else "Use a host that offers tsc.")


def logout_finding(root: Path) -> Diagnosis:
    if danger := logout_danger(root):
        return Diagnosis("logout", "note", f"{danger}; --detach deals with that", linger_command())
    return Diagnosis("logout", "ok", "systemd will not end a detached run")
