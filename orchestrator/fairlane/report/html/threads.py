"""Where one trial's CPU time went, by process and thread name."""

from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

from fairlane.model.saturation import SATURATED
from fairlane.model.trial import ENDED_THREADS, ProcessName, ThreadUsage, Trial

_NAMED_ROWS = 6
_WORKER_ROLES = {"producer": "produce", "consumer": "consume"}


@dataclass(frozen=True)
class ThreadRow:
    """Threads of one name: Linux cuts names to 15 bytes, so a pool's threads often share one."""

    name: str
    role: str
    count: int
    cores: float
    busiest: float
    user_s: float
    system_s: float
    wait_s: float
    saturated: bool


@dataclass(frozen=True)
class ProcessThreads:
    name: str  # a process, or one of several nodes: "broker 2"
    cpus: str | None  # as read from /proc
    cores_by_role: dict[str, float]
    rows: list[ThreadRow]

    @property
    def cores(self) -> float:
        return sum(self.cores_by_role.values())


def usage_of(trial: Trial) -> list[ProcessThreads]:
    usages = []
    owners = {thread.owner: thread.process for thread in trial.threads}
    for owner in sorted(owners, key=lambda name: (get_args(ProcessName).index(owners[name]), name)):
        threads = [thread for thread in trial.threads if thread.owner == owner]
        by_role: dict[str, float] = defaultdict(float)
        for thread in threads:
            by_role[thread.role] += thread.cores
        usages.append(ProcessThreads(owner, _cpus(trial, owners[owner]), by_role, _rows(threads)))
    return usages


def _cpus(trial: Trial, process: ProcessName) -> str | None:
    if process == "broker":
        return trial.broker_cpus
    own = (worker.cpus for worker in trial.workers if worker.role == _WORKER_ROLES[process])
    return next(own, trial.client_cpus)


def _rows(threads: list[ThreadUsage]) -> list[ThreadRow]:
    """The busiest names, any that is saturated, and one row for all the rest."""
    by_name = defaultdict(list)
    for thread in threads:
        by_name[thread.thread, thread.role].append(thread)
    ranked = sorted(by_name.values(), key=lambda group: -sum(thread.cores for thread in group))
    rows: list[ThreadRow] = []
    rest: list[ThreadUsage] = []
    for place, group in enumerate(ranked):
        if place < _NAMED_ROWS or len(ranked) == _NAMED_ROWS + 1 or any(map(_is_saturated, group)):
            rows.append(_row(group[0].thread, group[0].role, group))
        else:
            rest += group
    return [*rows, _row("(all others)", "", rest)] if rest else rows


def _row(name: str, role: str, threads: list[ThreadUsage]) -> ThreadRow:
    return ThreadRow(
        name,
        role,
        len(threads),
        sum(thread.cores for thread in threads),
        max(thread.cores for thread in threads),
        sum(thread.user_s for thread in threads),
        sum(thread.system_s for thread in threads),
        sum(thread.wait_s for thread in threads),
        any(map(_is_saturated, threads)),
    )


def _is_saturated(thread: ThreadUsage) -> bool:
    return thread.cores >= SATURATED and thread.thread != ENDED_THREADS
