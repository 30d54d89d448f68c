"""What stays the same through a run: the runtime, the CPU sets, the builds and the folders."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fairlane.clients import load_library
from fairlane.clients.library import Library
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.launch import BrokerSite, broker_recipe, start_cluster
from fairlane.kafka.link import RELAY_RECIPE
from fairlane.model.cpus import CpuLayout
from fairlane.model.manifest import BuildRecord
from fairlane.model.source import Source
from fairlane.model.study import Broker, Entry, Study
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.runtimes.base import Runtime, Say
from fairlane.runtimes.builds import Build, Recipe, ensure_build, library_recipe
from fairlane.runtimes.profilers import Profilers
from fairlane.runtimes.snapshots import take_snapshot
from fairlane.trials.workers.reuse import IdleWorkers


@dataclass(frozen=True)
class Harness:
    library: Library
    version: str
    build: Build
    source: Source | None = None


@dataclass(frozen=True)
class Builds:
    brokers: Mapping[str, Build]  # by version
    harnesses: dict[str, Harness]  # by _harness_key
    relay: Build | None = None

    def harness(self, entry: Entry) -> Harness:
        return self.harnesses[_harness_key(entry)]

    def add(self, other: "Builds") -> None:
        self.harnesses.update(other.harnesses)

    def check_intact(self) -> None:
        for build in self._all():
            build.check_intact()

    def records(self) -> tuple[BuildRecord, ...]:
        return tuple({build.record.key: build.record for build in self._all()}.values())

    def _all(self) -> list[Build]:
        harnesses = (harness.build for harness in self.harnesses.values())
        return [*self.brokers.values(), *harnesses, *filter(None, [self.relay])]


@dataclass(frozen=True)
class RunContext:
    runtime: Runtime
    cpus: CpuLayout
    builds: Builds
    folder: RunFolder
    journal: Journal
    scratch: Path
    run_id: str
    cap_share: float = 1.0  # of an existing cluster's max_total_bytes: less for a shard
    meanwhile: Say = lambda _: None  # takes a trial's state, every half second
    idle_workers: IdleWorkers = field(default_factory=IdleWorkers)
    profilers: Profilers | None = None  # under `fairlane profile`

    def start_cluster(self, spec: Broker, *, logs_requests: bool = False) -> Cluster:
        site = BrokerSite(self.runtime, self.cpus.broker, self.scratch, self.folder.broker_log, logs_requests)
        return start_cluster(site, spec, self.builds.brokers[spec.version], self.builds.relay)


def build_all(study: Study, runtime: Runtime, say: Say) -> Builds:
    built: dict[str, Build] = {}

    def build(recipe: Recipe) -> Build:
        if repr(recipe) not in built:
            built[repr(recipe)] = ensure_build(runtime, recipe, say)
        return built[repr(recipe)]

    brokers, harnesses = {}, {}
    for scenario in study.scenarios:
        running = [entry for entry in scenario.entries if entry.skip is None]
        for entry in (*running, *(entry.of("consume") for entry in running)):
            if _harness_key(entry) not in harnesses:
                client = study.client(entry.client)
                library = load_library(client.library).at(client.version, entry.options)
                source = client.source and take_snapshot(client.source, say)
                recipe = library_recipe(library, client.version, entry.options, source)
                harnesses[_harness_key(entry)] = Harness(library, client.version, build(recipe), source)
        if not scenario.broker.external:
            brokers[scenario.broker.version] = build(broker_recipe(scenario.broker.version))
    has_link = any(scenario.broker.link for scenario in study.scenarios)
    return Builds(brokers, harnesses, build(RELAY_RECIPE) if has_link else None)


def _harness_key(entry: Entry) -> str:
    return repr((entry.client, sorted(entry.options.items())))
