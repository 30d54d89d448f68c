"""What a pod takes for itself, by files on the volume that all pods of a run share.

The kernel frees a lock when its pod dies, however it dies.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from fairlane.common.errors import InputError
from fairlane.common.files import take_lock
from fairlane.host.topology import Topology
from fairlane.results.writing import writing_to

_LOOK_S = 0.5


@contextmanager
def shard(volume: Path, index: int) -> Iterator[None]:
    """Kubernetes can start one index twice. The second pod waits for the first."""
    with _first_free([volume / "claims" / f"shard-{index + 1}"], f"shard {index + 1}"):
        yield


@contextmanager
def cpus(volume: Path, node: str, topology: Topology, paid_for: int) -> Iterator[frozenset[int]]:
    """Under a quota a pod sees all of its node's CPUs. On as many as it pays for, it stays within the quota.

    They are neighbouring cores that no other shard on the node has, and of those the least busy.
    """
    ordered = [cpu for core in topology.cores for cpu in sorted(core.cpus)]
    starts = range(0, max(1, len(ordered) - paid_for + 1), paid_for)
    load = dict(enumerate(psutil.cpu_percent(_LOOK_S, percpu=True)))
    sets = sorted(
        (frozenset(ordered[start : start + paid_for]) for start in starts),
        key=lambda each: sum(load.get(cpu, 0) for cpu in each),
    )
    locks = {volume / "claims" / f"{node}-cpu-{min(each)}": each for each in sets}
    with _first_free(list(locks), "this node's CPUs") as taken:
        yield locks[taken]


def only_start(volume: Path, job_id: str) -> None:
    """A pod can die before it has noted an outage, so no second pod of a Job loads an existing cluster."""
    marker = volume / "claims" / f"job-{job_id}"
    if marker.exists():
        raise InputError(
            "An earlier pod has loaded the existing cluster, and no other does so by itself. "
            "Check the cluster, then use `fairlane resume`."
        )
    with writing_to(marker):
        marker.touch(exist_ok=False)


@contextmanager
def _first_free(locks: Sequence[Path], what: str) -> Iterator[Path]:
    has_said = False
    while True:
        for path in locks:
            with writing_to(path):
                path.parent.mkdir(exist_ok=True)
                file = path.open("ab")
            with file:
                if take_lock(file):
                    yield path
                    return
        if not has_said:
            print(f"Waiting for another pod to finish with {what}.", flush=True)
            has_said = True
        time.sleep(_LOOK_S)
