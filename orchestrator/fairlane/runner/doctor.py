"""Looks a host over before a run. Downloads, builds and writes nothing."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.common.files import cache_dir
from fairlane.common.sizes import GIB, format_size
from fairlane.host.facts import available_memory, read_host_facts
from fairlane.host.health import Diagnosis, Level, kernel_findings
from fairlane.host.kernel import ROOT
from fairlane.host.proc import require_thread_times
from fairlane.host.topology import read_topology
from fairlane.model.study import Broker
from fairlane.runtimes.containers.checks import check_host_network
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.storage import file_system_of, tmpfs_root
from fairlane.runtimes.toolchains import inspect_toolchains
from fairlane.runtimes.toolchains.found import Tool, install_advice

# Beyond the broker's heap and storage: the rest of its JVM, a client and the orchestrator.
_OTHER_MEMORY = 2 * GIB
# Below this not even a broker with a small heap and its logs on disk fits beside a client.
_LEAST_MEMORY = GIB
_BUILDS_SIZE = 3 * GIB


@dataclass(frozen=True)
class Examination:
    findings: list[Diagnosis]
    runtimes: list[str]  # those that could run a study here


def examine(root: Path = ROOT) -> Examination:
    engine, shared = _engine(), [_memory(available_memory(root)), _cache()]
    try:
        require_thread_times(root)
    except HostError:
        return _without_proc(engine, shared)
    findings = [
        *kernel_findings(read_topology(root), read_host_facts(root), root),
        *shared,
        _tmpfs(),
        *dict.fromkeys(finding for findings in toolchain_findings().values() for finding in findings),
        engine,
    ]
    return Examination(
        findings, _usable(findings, ["process", *(["docker"] if engine.level == "ok" else [])])
    )


def _without_proc(engine: Diagnosis, shared: list[Diagnosis]) -> Examination:
    """As on macOS, where the orchestrator itself must run in a container."""
    text = "this host does not show each thread's CPU time, so runs need Linux in a container engine"
    level: Level = "note" if engine.level == "ok" else "problem"
    findings = [
        Diagnosis("/proc", level, text, "See docs/reference/containers.md, or use a Linux host."),
        engine,
        *shared,
    ]
    return Examination(findings, _usable(findings, ["docker"]))


def _usable(findings: list[Diagnosis], runtimes: list[str]) -> list[str]:
    return [] if any(finding.level == "problem" for finding in findings) else runtimes


def _engine() -> Diagnosis:
    try:
        engine = Engine()
    except HostError as error:
        return Diagnosis("engine", "note", "none is usable, and only --runtime docker needs one", str(error))
    engine.client.close()
    try:
        check_host_network(engine)
    except HostError as error:
        return Diagnosis(
            "engine", "warning", f"{engine.title}, rootless, cannot serve --runtime docker", str(error)
        )
    if engine.rootless:
        return Diagnosis("engine", "ok", f"{engine.title}, rootless", engine.cpuset_advice())
    return Diagnosis("engine", "ok", engine.title)


def _memory(available: int) -> Diagnosis:
    broker = Broker()
    needed = broker.storage_size + broker.heap + _OTHER_MEMORY
    text = (
        f"{format_size(available)} available; the default heap and storage budget need {format_size(needed)}"
    )
    if available >= needed:
        return Diagnosis("memory", "ok", text)
    if available < _LEAST_MEMORY:
        return Diagnosis("memory", "problem", text, "Free some memory, or use a larger host.")
    if room := max(0, available - broker.heap - _OTHER_MEMORY) // GIB:
        return Diagnosis("memory", "warning", text, f"--set broker.storage_size={room}GiB")
    return Diagnosis("memory", "warning", text, "--set broker.storage=disk --set broker.heap=512MiB")


def _tmpfs() -> Diagnosis:
    folder, budget = tmpfs_root(), Broker().storage_size
    others = "set FAIRLANE_TMPFS to a folder on a tmpfs with room, or use --set broker.storage=disk"
    if not folder.is_dir() or file_system_of(folder) != "tmpfs":
        return Diagnosis("tmpfs", "warning", f"{folder} is not a folder on a tmpfs", f"To run, {others}.")
    free = shutil.disk_usage(folder).free
    text = f"{format_size(free)} free in {folder}; the default storage budget is {format_size(budget)}"
    if free < budget:
        return Diagnosis("tmpfs", "warning", text, f"Lower broker.storage_size, {others}.")
    return Diagnosis("tmpfs", "ok", text)


def _cache() -> Diagnosis:
    folder = cache_dir()
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    fix = "Set FAIRLANE_CACHE to a folder with room that is yours."
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return Diagnosis("cache", "problem", f"builds go to {folder}, which cannot be written", fix)
    free = shutil.disk_usage(nearest).free
    text = f"{format_size(free)} free for builds in {folder}"
    return (
        Diagnosis("cache", "ok", text) if free >= _BUILDS_SIZE else Diagnosis("cache", "warning", text, fix)
    )


def toolchain_findings() -> dict[str, list[Diagnosis]]:
    return {language: list(map(_on_tool, tools)) for language, tools in inspect_toolchains().items()}


def _on_tool(tool: Tool) -> Diagnosis:
    if tool.found:
        return Diagnosis(tool.title, "ok", tool.found)
    return Diagnosis(tool.title, "warning", tool.lack, install_advice(*tool.packages))
