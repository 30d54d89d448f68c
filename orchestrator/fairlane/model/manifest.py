"""How a run was made. Once the rounds have begun, only a sequential run's rounds and stops change."""

from collections.abc import Iterable
from typing import Literal

from fairlane.model.base import Frozen
from fairlane.model.bisection import Bisection
from fairlane.model.cpus import CpuLayout
from fairlane.model.sequential import Sequential
from fairlane.model.study import Study
from fairlane.model.workload import Role

FORMAT = 1


class HostFacts(Frozen):
    """Holds no host name, user name or path: results get forwarded."""

    cpu_model: str
    logical_cpus: int
    cores: int
    numa_nodes: int
    memory_bytes: int
    kernel: str
    os: str
    virtualised: bool | None = None
    governor: str | None = None
    turbo: bool | None = None
    clock_source: str | None = None


def host_resources(host: HostFacts, cpus: CpuLayout) -> dict[str, int]:
    """By the names that `needs` uses."""
    return {"client_cores": cpus.client_cores, "broker_cores": cpus.broker_cores, "memory": host.memory_bytes}


class Host(Frozen):
    """One of the machines on which a study's shards ran."""

    facts: HostFacts
    cpus: CpuLayout
    has_own_cpus: bool | None = None  # of a pod: no other pod may use them


class Shard(Frozen):
    """A share of a plan's blocks."""

    number: int  # from 1
    count: int
    blocks: tuple[int, ...]  # by their numbers in the whole plan, in the order in which they run
    scenarios: tuple[str, ...]
    trials: int
    workloads_sha256: dict[str, str]  # of every scenario of the study, as it was fitted
    cap_share: float = 1.0  # of an existing cluster's max_total_bytes

    @property
    def title(self) -> str:
        return f"{self.number}/{self.count}"


class BuildRecord(Frozen):
    name: str  # a library, or "broker"
    version: str
    key: str  # changes with the version, source, options and toolchain
    source_sha256: str
    versions: dict[str, str] = {}  # of what it holds and runs on, such as librdkafka and the JDK
    image: str | None = None


WIDEST_BLOCK = 4
LEAST_PROOF_ROUNDS = 4
# Of each client: one as it is, a block of candidates, and both sides of the proof.
LEAST_TRIALS = 1 + WIDEST_BLOCK + 2 * LEAST_PROOF_ROUNDS


class Finalist(Frozen):
    """One client's best candidate in one scenario."""

    scenario: str
    client: str
    candidates: int = 0  # the trials that the search gave to other settings
    settings: dict[Role, dict[str, str]] = {}  # only what it changes
    replaced: dict[Role, dict[str, str]] = {}  # the values before, where the client reported them
    is_trimmed: bool = True  # False if time ran out before each setting was shown to matter
    why_none: str | None = None  # why there is no candidate


class Tuning(Frozen):
    """How far the search of `tune` has got, and what it chose. The run's own rounds are its proof."""

    budget_s: float
    steps: dict[str, int] = {}  # by scenario, those begun; each is a block of candidates for every client
    finalists: tuple[Finalist, ...] = ()
    tuned_names: dict[str, str] = {}  # by client, the name under which its finalists run in the rounds
    is_searched: bool = False


class Invocation(Frozen):
    """The command line, kept to print the command that reruns a run or a scenario."""

    command: Literal["run", "tune", "bisect"] = "run"
    study: str  # as typed
    clients: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    rounds: int | None = None
    budget: str | None = None  # as typed
    precision: str | None = None  # as typed
    good: str | None = None  # as typed
    bad: str | None = None
    overrides: tuple[str, ...] = ()  # each --set
    fit_to: str | None = None  # as typed, or as a shard's host gave it

    @property
    def may_leave_out(self) -> bool:
        return bool(self.clients or self.only or self.budget)


class Manifest(Frozen):
    format: int = FORMAT
    run_id: str  # labels every process, container and folder that the run makes
    fairlane_version: str
    created_at: str  # UTC, ISO 8601
    invocation: Invocation
    study: Study
    seed: int
    runtime: str
    engine: str | None = None  # the container engine and its version
    host: HostFacts
    cpus: CpuLayout
    builds: tuple[BuildRecord, ...] = ()
    # By scenario id, in messages a second, where a rate depends on it. None if it could not be measured.
    capacities: dict[str, float | None] = {}
    tuning: Tuning | None = None
    bisection: Bisection | None = None
    sequential: Sequential | None = None  # `study.rounds` is then the most that are planned so far
    shard: Shard | None = None
    shards: int | None = None  # how many a merged run was divided into; `host` is then the smallest
    hosts: dict[str, Host] = {}  # of a shard or a merged run, by the id that each trial has

    @property
    def search(self) -> Tuning | Bisection | None:
        """What comes before the rounds, which are then its proof."""
        return self.tuning or self.bisection

    @property
    def is_searching(self) -> bool:
        return self.search is not None and not self.search.is_searched

    @property
    def planned_trials(self) -> int:
        if self.sequential:
            return sum(
                self.rounds_of(each.id, entry.client)
                for each in self.own_study.scenarios
                for entry in each.entries
            )
        return self.shard.trials if self.shard else self.study.planned_trials

    def rounds_of(self, scenario_id: str, client: str) -> int:
        stop = self.sequential.stop_of(scenario_id, client) if self.sequential else None
        return stop.rounds if stop else self.study.rounds

    @property
    def unstopped(self) -> list[tuple[str, str]]:
        """Each scenario id and client that may yet get more rounds than are planned."""
        if not (plan := self.sequential):
            return []
        keys = ((each.id, entry.client) for each in self.own_study.scenarios for entry in each.entries)
        return [key for key in keys if not plan.stop_of(*key)]

    @property
    def own_study(self) -> Study:
        """Without the scenarios that only other shards run."""
        return (
            self.study.with_scenarios(map(self.study.scenario, self.shard.scenarios))
            if self.shard
            else self.study
        )

    def changed_among(self, builds: Iterable[BuildRecord]) -> list[BuildRecord]:
        """Those that are not what the run was made with."""
        recorded = {build.key: build.versions for build in self.builds}
        return [build for build in builds if recorded.get(build.key) != build.versions]
