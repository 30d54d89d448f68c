"""From a command line to a run folder with its manifest."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path

from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.facts import read_host_facts
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.kafka.external import check_may_create, connect
from fairlane.model.clock import timestamp
from fairlane.model.cpus import CpuLayout
from fairlane.model.errors import HostError, InputError
from fairlane.model.manifest import HostFacts, Invocation, Manifest, host_resources
from fairlane.model.study import Study
from fairlane.model.tuning import Tuning
from fairlane.results.folder import RESULTS_DIR, RunFolder
from fairlane.results.writing import write_whole
from fairlane.runner.budget import Budget
from fairlane.runner.estimate import whole_run_s
from fairlane.runner.leftovers import registered
from fairlane.runner.tuning.timetable import for_tuning
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Say
from fairlane.study import HostSize, load_study
from fairlane.study.syntax.units import parse_budget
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


def propose(invocation: Invocation, seed: int | None, runtime: str) -> Proposal:
    def study_for(cpus: CpuLayout) -> Study:
        return load_study(
            invocation.study,
            overrides=invocation.overrides,
            clients=invocation.clients,
            only=invocation.only,
            rounds=invocation.rounds,
            host=HostSize(cpus.client_cores, cpus.broker_cores, host.memory_bytes),
            is_tuning=invocation.command == "tune",
        )

    topology, host = read_topology(), read_host_facts()
    cpus = plan_cpus(topology, None)
    study = study_for(cpus)
    if study.cpus:
        # A study fits itself to its CPU sets, and may be the one that names them.
        cpus = plan_cpus(topology, study.cpus)
        study = study_for(cpus)
    seed = secrets.randbelow(10**9) if seed is None else seed
    tuning = None
    if invocation.budget is not None and invocation.command == "tune":
        tuning = Tuning(budget_s=parse_budget(invocation.budget))
        study = for_tuning(study, invocation.budget, tuning.budget_s, cpus)
    elif invocation.budget is not None:
        study = Budget(
            invocation.budget,
            parse_budget(invocation.budget),
            estimate=partial(whole_run_s, cpus=cpus, seed=seed),
            resources=host_resources(host, cpus),
            has_fixed_rounds=invocation.rounds is not None,
        ).fit(study)
    study = study.with_notes(*_shared_cpus(study, cpus))
    return Proposal(invocation, study, cpus, host, seed, runtime, tuning)


def _shared_cpus(study: Study, cpus: CpuLayout) -> Iterator[str]:
    """Facts of the host, which hold for every client alike."""
    if cpus.client & (cpus.broker | cpus.orchestrator):
        yield "This host has too few CPUs to keep the client apart from the broker."
    if cpus.producer & cpus.consumer and any(each.workload.is_followed for each in study.scenarios):
        yield "This host has too few CPUs to keep a latency trial's producer apart from its consumer."
    if (nodes := max(each.broker.nodes for each in study.scenarios)) > cpus.broker_cores:
        yield f"This host has too few cores to give each of {nodes} broker nodes its own."


def all_cpus(layout: CpuLayout) -> frozenset[int]:
    return layout.broker | layout.orchestrator | layout.client


def create_run(proposal: Proposal, out: Path | None, say: Say) -> RunFolder:
    """Builds all that the run needs. The folder appears only once that has worked."""
    folder = RunFolder(out or _new_folder(proposal.study.name))
    _check_unused(folder)
    run_id = secrets.token_hex(6)
    _check_existing_clusters(proposal.study, run_id)
    with ExitStack() as stack:
        # Before the builds, which would disturb a run that is measuring on these CPUs.
        stack.enter_context(hold_cpus(all_cpus(proposal.cpus), folder.path))
        runtime = open_runtime(proposal.runtime, run_id, say)
        stack.enter_context(registered(runtime, run_id))
        builds = build_all(proposal.study, runtime, say)
        manifest = Manifest(
            run_id=run_id,
            fairlane_version=version("fairlane"),
            created_at=timestamp(),
            invocation=proposal.invocation,
            study=proposal.study,
            seed=proposal.seed,
            runtime=proposal.runtime,
            engine=runtime.engine(),
            host=proposal.host,
            cpus=proposal.cpus,
            builds=builds.records(),
            tuning=proposal.tuning,
        )
        _check_unused(folder)
        try:
            folder.path.mkdir(parents=True, exist_ok=True)
            if _has_private_inputs(proposal.study):
                folder.path.chmod(0o700)
            folder.make_logs()
        except OSError as error:
            raise HostError(
                f"Cannot make {folder.path}: {error.strerror}. Name another folder with --out."
            ) from error
        write_whole(folder.manifest, manifest, indent=1)
    return folder


def _has_private_inputs(study: Study) -> bool:
    """The reason of a failed trial quotes a library, which may quote a record or a cluster's address."""
    return any(each.workload.payload.file or each.broker.external for each in study.scenarios)


def _check_existing_clusters(study: Study, run_id: str) -> None:
    """Before the builds, which can take minutes."""
    uses = {
        repr((each.broker, each.workload.replication)): each
        for each in study.scenarios
        if each.broker.external
    }
    for scenario in uses.values():
        check_may_create(connect(scenario.broker), run_id, scenario.workload.replication)


def _new_folder(study_name: str) -> Path:
    slug = re.sub(r"[^\w.]+", "-", study_name).strip("-.")[:50] or "study"
    stem = f"{datetime.now():%Y-%m-%dT%H%M}-{slug}"
    candidates = (RESULTS_DIR / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())


def _check_unused(folder: RunFolder) -> None:
    path = folder.path
    if folder.manifest.exists():
        raise InputError(
            f"{path} holds a run already. Go on with it by `fairlane resume`, or give --out a new folder."
        )
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder. Give --out a new or empty one.")
