"""From a command line to a run folder with its manifest."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path

from fairlane import __version__
from fairlane.common.clock import timestamp
from fairlane.common.errors import HostError, InputError
from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.facts import read_host_facts
from fairlane.host.health import frequency_findings
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import Topology, read_topology
from fairlane.kafka.external import check_may_create, connect
from fairlane.model.bisection import Bisection
from fairlane.model.cpus import CpuLayout, format_cpus
from fairlane.model.kinds import kind_of
from fairlane.model.manifest import (
    BuildRecord,
    HostFacts,
    Invocation,
    Manifest,
    Shard,
    Tuning,
    host_resources,
)
from fairlane.model.sequential import MOST_ROUNDS, Sequential
from fairlane.model.study import Study
from fairlane.results.folder import RESULTS_DIR, RunFolder
from fairlane.results.starting import check_unused, start_folder
from fairlane.runner.control.leftovers import registered
from fairlane.runner.planning.budget import Budget
from fairlane.runner.planning.estimate import whole_run_s
from fairlane.runner.planning.shards import describe_fit, divide, longest_shard_s, parse_fit
from fairlane.runner.tuning.schedule import for_tuning
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Runtime, Say
from fairlane.runtimes.cache import scratch_dir
from fairlane.runtimes.snapshots import with_snapshots
from fairlane.study import HostSize, limits, load_study
from fairlane.study.expand.shared_turns import with_shared_turns
from fairlane.study.syntax.overrides import as_stored
from fairlane.study.syntax.units import parse_budget, parse_precision
from fairlane.trials.run_context import build_all


@dataclass(frozen=True)
class Proposal:
    """A run that could be made here. Making one starts nothing."""

    invocation: Invocation
    study: Study
    cpus: CpuLayout
    host: HostFacts
    seed: int
    runtime: str
    tuning: Tuning | None = None
    sequential: Sequential | None = None
    shards: tuple[Shard, ...] = ()
    shard: Shard | None = None  # the one that runs here
    bisection: Bisection | None = None

    @property
    def fitted_cpus(self) -> CpuLayout:
        return _as_fitted(self.cpus, self.invocation)

    def manifest(self, run_id: str, **more: object) -> Manifest:
        known = {name: value for name, value in vars(self).items() if name != "shards"}
        made = {"run_id": run_id, "fairlane_version": __version__, "created_at": timestamp()}
        return Manifest.model_validate(known | made | more)


def propose(invocation: Invocation, seed: int | None, runtime: str) -> Proposal:
    return _on_this_host(propose_for(read_topology(), read_host_facts(), invocation, seed, runtime))


def size_of_this_host() -> HostSize:
    cpus = plan_cpus(read_topology(), None)
    return HostSize(cpus.client_cores, cpus.broker_cores, read_host_facts().memory_bytes)


def propose_shard(
    invocation: Invocation, seed: int | None, runtime: str, number: int, count: int
) -> Proposal:
    if seed is None:
        raise InputError(
            "--shard needs --seed, with the same number for every shard, so that they share one plan."
        )
    whole = _on_this_host(propose_for(read_topology(), read_host_facts(), invocation, seed, runtime, count))
    return replace(whole, shard=whole.shards[number - 1])


def propose_for(
    topology: Topology,
    host: HostFacts,
    invocation: Invocation,
    seed: int | None,
    runtime: str,
    shards: int = 0,
) -> Proposal:
    def fit_to(cpus: CpuLayout) -> str | None:
        return invocation.fit_to or (describe_fit(cpus, host.memory_bytes) if shards else None)

    def size_for(cpus: CpuLayout) -> HostSize:
        typed = fit_to(cpus)
        return (
            parse_fit(typed) if typed else HostSize(cpus.client_cores, cpus.broker_cores, host.memory_bytes)
        )

    def study_for(cpus: CpuLayout) -> Study:
        return load_study(
            invocation.study,
            overrides=invocation.overrides,
            clients=invocation.clients,
            only=invocation.only,
            rounds=invocation.rounds,
            host=size_for(cpus),
            is_tuning=invocation.command == "tune",
        )

    cpus = plan_cpus(topology, None)
    study = study_for(cpus)
    if study.cpus:
        # A study fits itself to its CPU sets, and may be the one that names them.
        cpus = plan_cpus(topology, study.cpus)
        study = study_for(cpus)
    seed = secrets.randbelow(10**9) if seed is None else seed
    invocation = invocation.model_copy(
        update={"fit_to": fit_to(cpus), "overrides": tuple(map(as_stored, invocation.overrides))}
    )
    fitted_cpus, size, tuning = _as_fitted(cpus, invocation), size_for(cpus), None
    # With a budget alone, shards keep equal rounds, so that one comparison's can be spread over hosts.
    is_sequential = invocation.command == "run" and bool(
        invocation.precision or (invocation.budget and not shards and invocation.rounds is None)
    )

    def estimate(candidate: Study) -> float:
        planned = with_shared_turns(candidate, size)
        if shards:
            return longest_shard_s(planned, fitted_cpus, seed, shards, is_sequential=is_sequential)
        return whole_run_s(planned, fitted_cpus, seed)

    if invocation.budget is not None and invocation.command == "tune":
        tuning = Tuning(budget_s=parse_budget(invocation.budget))
        study = for_tuning(study, invocation.budget, tuning.budget_s, cpus)
    elif invocation.budget is not None and invocation.command == "run":
        resources = host_resources(host, fitted_cpus) | {"memory": size.memory_bytes}
        budget_s, is_fixed = parse_budget(invocation.budget), invocation.rounds is not None
        study = Budget(invocation.budget, budget_s, estimate, resources, is_fixed, is_sequential).fit(study)
    study = study if tuning else with_shared_turns(study, size)
    sequential = _sequential(study, invocation) if is_sequential else None
    divided = divide(study, seed, shards, fitted_cpus, is_sequential=is_sequential) if shards else ()
    study = study.with_notes(*_shared_cpus(study, cpus), *_uneven_speed(topology, host, cpus))
    if study.has_pods and runtime == "process":
        runtime, study = "docker", study.with_notes("Pods are containers, so the whole run is in containers.")
    return Proposal(invocation, study, cpus, host, seed, runtime, tuning, sequential, tuple(divided))


def _sequential(study: Study, invocation: Invocation) -> Sequential:
    # More rounds would move more data than an existing cluster's caps were checked for.
    is_capped = invocation.rounds is not None or any(each.broker.external for each in study.scenarios)
    most = min(MOST_ROUNDS, limits.TRIALS * study.rounds // study.planned_trials)
    return Sequential(
        precision=parse_precision(invocation.precision) if invocation.precision else None,
        budget_s=parse_budget(invocation.budget) if invocation.budget else None,
        usual_rounds=study.rounds,
        most_rounds=study.rounds if is_capped else max(study.rounds, most),
    )


def _as_fitted(cpus: CpuLayout, invocation: Invocation) -> CpuLayout:
    """For estimates, which every shard must make alike."""
    if not invocation.fit_to:
        return cpus
    size = parse_fit(invocation.fit_to)
    return cpus.model_copy(update={"client_cores": size.client_cores, "broker_cores": size.broker_cores})


def _on_this_host(proposal: Proposal) -> Proposal:
    if typed := proposal.invocation.fit_to:
        size, cpus, memory = parse_fit(typed), proposal.cpus, proposal.host.memory_bytes
        if (
            size.client_cores > cpus.client_cores
            or size.broker_cores > cpus.broker_cores
            or size.memory_bytes > memory
        ):
            raise HostError(
                f"--fit-to {typed} is more than this host has, which is {describe_fit(cpus, memory)}. "
                "Give every shard that of the smallest host."
            )
    return proposal


def _shared_cpus(study: Study, cpus: CpuLayout) -> Iterator[str]:
    """Facts of the host, which hold for every client alike."""
    if cpus.client & (cpus.broker | cpus.orchestrator):
        yield "This host has too few CPUs to keep the client apart from the broker."
    if cpus.producer & cpus.consumer and any(kind_of(each.workload).is_followed for each in study.scenarios):
        yield "This host has too few CPUs to keep a latency trial's producer apart from its consumer."
    if (nodes := max(each.broker.nodes for each in study.scenarios)) > cpus.broker_cores:
        yield f"This host has too few cores to give each of {nodes} broker nodes its own."


def _uneven_speed(topology: Topology, host: HostFacts, cpus: CpuLayout) -> Iterator[str]:
    for name, own in (("client", cpus.client), ("broker", cpus.broker)):
        if slow := topology.slow_among(own):
            yield f"The {name}'s cores are of two types: CPUs {format_cpus(slow)} are slower."
    governor, _ = frequency_findings(host)
    if governor.level == "warning":
        yield f"This host's CPU governor is {governor.text}. `fairlane doctor` has the fix."


def create_run(proposal: Proposal, out: Path | None, say: Say) -> RunFolder:
    """Builds all that the run needs. The folder appears only once that has worked."""
    folder, run_id = unused_folder(proposal, out), secrets.token_hex(6)
    _check_existing_clusters(proposal.study, run_id)
    with ExitStack() as stack:
        # Before the builds, which would disturb a run that is measuring on these CPUs.
        stack.enter_context(hold_cpus(proposal.cpus.in_use, folder.path))
        runtime = _open_runtime(proposal, run_id, say)
        stack.enter_context(registered(runtime, run_id))
        proposal = replace(proposal, study=with_snapshots(proposal.study, say))
        builds = build_all(proposal.study, runtime, say)
        start_folder(folder, proposal.manifest(run_id, engine=runtime.engine(), builds=builds.records()))
    return folder


def _open_runtime(proposal: Proposal, run_id: str, say: Say) -> Runtime:
    try:
        return open_runtime(proposal.runtime, run_id, say)
    except HostError as error:
        if not proposal.study.has_pods:
            raise
        cause = str(error).replace("use --runtime process", "take `pod` out of the study")
        raise HostError(f"The study has a `pod`, whose limits a container engine sets. {cause}") from error


@contextmanager
def builder(proposal: Proposal, say: Say) -> Iterator[tuple[Runtime, Path]]:
    """A runtime and its scratch folder, outside any run."""
    run_id = secrets.token_hex(6)
    runtime = _open_runtime(proposal, run_id, say)
    with registered(runtime, run_id):
        yield runtime, scratch_dir(run_id)


def build_only(proposal: Proposal, say: Say) -> tuple[BuildRecord, ...]:
    with builder(proposal, say) as (runtime, _):
        return build_all(with_snapshots(proposal.study, say), runtime, say).records()


def unused_folder(proposal: Proposal, out: Path | None) -> RunFolder:
    shard = f"-shard-{proposal.shard.number}-of-{proposal.shard.count}" if proposal.shard else ""
    folder = RunFolder(out or _new_folder(proposal.study.name, shard))
    check_unused(folder)
    return folder


def _check_existing_clusters(study: Study, run_id: str) -> None:
    """Before the builds, which can take minutes."""
    uses = {
        repr((each.broker, each.workload.replication)): each
        for each in study.scenarios
        if each.broker.external
    }
    for scenario in uses.values():
        check_may_create(connect(scenario.broker), run_id, scenario.workload.replication)


def _new_folder(study_name: str, ending: str) -> Path:
    slug = re.sub(r"[^\w.]+", "-", study_name).strip("-.")[:50] or "study"
    stem = f"{datetime.now():%Y-%m-%dT%H%M}-{slug}{ending}"
    candidates = (RESULTS_DIR / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())
