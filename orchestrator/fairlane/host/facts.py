"""What a report says about the host."""

import hashlib
import platform
from pathlib import Path

import psutil

from fairlane.host.kernel import ROOT, cgroup_folders, read_int, read_table, read_text
from fairlane.host.topology import read_topology
from fairlane.model.manifest import HostFacts

_VIRTUAL = (
    "amazon ec2",
    "google",
    "virt",
    "qemu",
    "kvm",
    "vmware",
    "xen",
    "parallels",
    "hetzner",
    "openstack",
)
# The limit, the use, and the part of that use which the kernel can drop: cgroup v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("inactive_file", "active_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file")),
)


def read_host_facts(root: Path = ROOT, allowed: frozenset[int] | None = None) -> HostFacts:
    """CPUs and memory are those that fairlane may use, which in a container are not all of them."""
    topology = read_topology(root, allowed)
    cpuinfo = read_table(root / "proc/cpuinfo", ":")
    system = root / "sys/devices/system"
    governors = {read_text(system / f"cpu/cpu{cpu}/cpufreq/scaling_governor") for cpu in topology.cpus}
    return HostFacts(
        cpu_model=_cpu_model(cpuinfo),
        logical_cpus=len(topology.cpus),
        cores=len(topology.cores),
        numa_nodes=topology.nodes,
        memory_bytes=min([psutil.virtual_memory().total, *(limit for limit, _ in _memory_limits(root))]),
        kernel=platform.release(),
        os=read_table(root / "etc/os-release", "=").get("PRETTY_NAME", platform.system()).strip("\"'"),
        virtualised=_is_virtual(cpuinfo, root),
        governor=", ".join(sorted(filter(None, governors))) or None,
        turbo=_turbo(system / "cpu"),
        clock_source=read_text(system / "clocksource/clocksource0/current_clocksource"),
    )


def host_id(salt: object, root: Path = ROOT) -> str:
    """The same for all containers of a machine until it restarts, and no use in finding it."""
    boot = read_text(root / "proc/sys/kernel/random/boot_id") or platform.node()
    return hashlib.sha256(f"{salt} {boot}".encode()).hexdigest()[:6]


def available_memory(root: Path = ROOT) -> int:
    """Bytes that can be had without swapping or passing a cgroup's limit."""
    left = (max(0, limit - used) for limit, used in _memory_limits(root))
    return min([psutil.virtual_memory().available, *left])


def cpu_quota(root: Path = ROOT) -> float | None:
    """The cores' worth of CPU time that a cgroup allows, if one sets a limit."""
    quotas = []
    for folder in cgroup_folders("cpu", root=root):
        quota, _, period = (read_text(folder / "cpu.max") or "").partition(" ")
        if quota.isdecimal():
            quotas.append(int(quota) / int(period))
        elif quota_us := read_int(folder / "cpu.cfs_quota_us"):
            quotas.append(quota_us / (read_int(folder / "cpu.cfs_period_us") or 100_000))
    return min(quotas, default=None)


def _memory_limits(root: Path) -> list[tuple[int, int]]:
    limits = []
    for folder in cgroup_folders("memory", root=root):
        for limit_file, use_file, droppable in _MEMORY_FILES:
            if limit := read_int(folder / limit_file):
                stat = read_table(folder / "memory.stat")
                cached = sum(int(stat.get(name, 0)) for name in droppable)
                limits.append((limit, max(0, (read_int(folder / use_file) or 0) - cached)))
    return limits


def _cpu_model(cpuinfo: dict[str, str]) -> str:
    if "model name" in cpuinfo:
        return cpuinfo["model name"]
    if "CPU part" in cpuinfo:  # Arm gives numbers in place of a name
        return f"Arm, implementer {cpuinfo.get('CPU implementer', 'unknown')}, part {cpuinfo['CPU part']}"
    return platform.processor() or platform.machine()


def _is_virtual(cpuinfo: dict[str, str], root: Path) -> bool | None:
    if "flags" in cpuinfo:
        return "hypervisor" in cpuinfo["flags"].split()
    # Arm has no such flag, but the firmware names its maker.
    files = ("sys/class/dmi/id/sys_vendor", "sys/class/dmi/id/product_name", "proc/device-tree/compatible")
    maker = " ".join(read_text(root / name) or "" for name in files).lower()
    if "metal" in maker:
        return False
    return (
        True if (root / "sys/hypervisor/type").exists() or any(each in maker for each in _VIRTUAL) else None
    )


def _turbo(cpu: Path) -> bool | None:
    if (off := read_int(cpu / "intel_pstate/no_turbo")) is not None:
        return not off
    boost = read_int(cpu / "cpufreq/boost")
    return None if boost is None else bool(boost)
