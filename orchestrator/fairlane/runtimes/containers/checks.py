"""Refuses a container that fairlane could not measure as planned."""

import os
from pathlib import Path

from fairlane.common.clock import wait_until
from fairlane.common.errors import HostError
from fairlane.host.kernel import cgroup_folders, read_text
from fairlane.model.cpus import format_cpus
from fairlane.model.workload import Pod
from fairlane.runtimes.containers.container import Container
from fairlane.runtimes.containers.engine import Engine

_EXEC_PATIENCE_S = 5
_LIMITS = {"cpu": ("cpu.max", "cpu.cfs_quota_us"), "memory": ("memory.max", "memory.limit_in_bytes")}
_NO_LIMIT = 2**60


def check_engine(engine: Engine) -> None:
    """Cheap, and so comes before any image is built. `check_container` is the proof."""
    if engine.kernel != os.uname().release:
        raise _elsewhere(engine, f"runs on kernel {engine.kernel}, and this host on {os.uname().release}")
    check_host_network(engine)


def check_host_network(engine: Engine) -> None:
    # In a container of that engine, fairlane is on the same network as its programs.
    if engine.hides_host_network and not os.environ.get("FAIRLANE_IN_CONTAINER"):
        raise _other_network(engine)


def check_container(engine: Engine, container: Container, cpus: frozenset[int]) -> None:
    # An engine calls a container started just before its command replaces the engine's own starter.
    command = Path(f"/proc/{container.pid}/cmdline")
    if not wait_until(lambda: container.name in (read_text(command) or ""), _EXEC_PATIENCE_S, 0.01):
        raise _elsewhere(engine, "starts containers that this host's /proc does not show")
    if (actual := os.sched_getaffinity(container.pid)) != cpus:
        raise HostError(
            f"{engine.title} accepted the cpuset {format_cpus(cpus)}, but the container may run on "
            f"{format_cpus(actual)}.\n{engine.cpuset_advice()}"
        )
    try:
        Path(f"/proc/{container.pid}/root").stat()
    except PermissionError as error:
        raise HostError(
            "fairlane may not look into its containers through /proc, which is how it watches the broker's "
            "storage. If it runs in a container itself, give that the capability SYS_PTRACE."
        ) from error
    if not _shares_our_network(container.pid):
        raise _other_network(engine)


def check_limits(engine: Engine, container: Container, pod: Pod) -> None:
    """An engine without the cgroup's controller accepts a limit, and drops it."""
    for controller, asked in (("cpu", pod.cpu), ("memory", pod.memory)):
        files = (
            folder / name
            for folder in cgroup_folders(controller, container.pid)
            for name in _LIMITS[controller]
        )
        value = next(filter(None, map(read_text, files)), "").partition(" ")[0]
        if asked and not (value.isdecimal() and int(value) < _NO_LIMIT):
            raise HostError(
                f"{engine.title} accepted pod.{controller}, but set no such limit. Give it the cgroup "
                f"controller `{controller}`: a rootless engine needs cgroup v2, and `Delegate=cpu cpuset io "
                "memory pids` under [Service] in /etc/systemd/system/user@.service.d/delegate.conf."
            )


def _shares_our_network(pid: int) -> bool:
    """Two processes have the same 127.0.0.1 exactly when they are in one network namespace."""
    return Path(f"/proc/{pid}/ns/net").samefile("/proc/self/ns/net")


def _other_network(engine: Engine) -> HostError:
    return HostError(
        f"The containers of {engine.title} are not on this host's network, so fairlane could not reach its "
        "broker on 127.0.0.1. Rootless Docker shares that network from 29.5 on: upgrade it, or use a rootful "
        "engine, Podman or --runtime process. If fairlane is in a container, give that the host's network."
    )


def _elsewhere(engine: Engine, evidence: str) -> HostError:
    return HostError(
        f"The container engine at {engine.url} {evidence}: it is on another host or in a virtual machine. "
        "Run fairlane on the engine's host, or in a container beside the others:\n"
        "  python -m fairlane.runtimes.orchestrator_container run STUDY"
    )
