"""Runs one trial to a record, whatever its harness does."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

from fairlane.clients import Connection
from fairlane.clients.refusals import holds_secret, is_address
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.cpus import format_cpus
from fairlane.model.study import ROLES_OF_KIND
from fairlane.model.trial import WorkerRecord
from fairlane.results.writing import write_whole
from fairlane.trials.context import TrialContext
from fairlane.trials.errors import DisturbedError, EmptyWindowError, TrialError
from fairlane.trials.kinds.burst import measure_burst
from fairlane.trials.kinds.capacity import CapacityTrial
from fairlane.trials.kinds.ceiling import measure_ceiling
from fairlane.trials.kinds.passes import PassTrial
from fairlane.trials.kinds.stream import StreamTrial
from fairlane.trials.measure.figures import distributions_of, figures_of, series_of
from fairlane.trials.measure.flags import flags_of
from fairlane.trials.measure.measurement import NOT_OUR_CLUSTER, Measurement
from fairlane.trials.measure.usage import is_broker
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.verify.invariants import check_invariants
from fairlane.trials.workers.group import WorkerGroup

Outcome = dict[str, Any]  # fields of a Trial


def run_trial(context: TrialContext, filled: FilledTopics | None, ceiling: float | None) -> Outcome:
    return run_guarded(context, lambda group: _measure(group, filled, ceiling))


def run_preflight(context: TrialContext, filled: FilledTopics | None) -> Outcome:
    def try_out(group: WorkerGroup) -> Outcome:
        # A preflight's window is too short to be sure of holding a message.
        with suppress(EmptyWindowError):
            _conduct(group, filled)
        return {}

    return run_guarded(context, try_out)


def run_ceiling(context: TrialContext) -> Outcome:
    return run_guarded(context, lambda group: {"figures": {"msgs_per_s": measure_ceiling(group)}})


def spoilt_by_host(reason: str) -> Outcome:
    return {"status": "failed", "blame": "host", "reason": reason, "voids_attempt": True}


def lost_broker(reason: str) -> Outcome:
    return spoilt_by_host(reason) | {"lost_broker": True}


def run_guarded(context: TrialContext, work: Callable[[WorkerGroup], Outcome]) -> Outcome:
    """Turns a fault into the outcome, and leaves no worker running."""
    group = WorkerGroup(context)
    try:
        try:
            with group:
                outcome = work(group) | {"status": "ok"}
        except TrialError as error:
            # A client that fails because its broker did is not to blame.
            context.cluster.check_answering()
            if isinstance(error, DisturbedError):
                outcome = spoilt_by_host(str(error))
            else:
                outcome = {"status": error.status, "blame": "client", "reason": str(error)}
    except BrokerLostError as error:
        outcome = lost_broker(str(error))
    except RefusedError as error:  # it had taken the topics
        outcome = spoilt_by_host(str(error))
    finally:
        _keep_files(context)
    _check_own_files(context, outcome)
    if "reason" in outcome:
        outcome["reason"] = context.cluster.connection.hide_secrets(outcome["reason"])
    return outcome | _evidence(group)


def _check_own_files(context: TrialContext, outcome: Outcome) -> None:
    """A damaged cache stops the run. It must neither count against a client nor change a figure."""
    if outcome["status"] == "ok":
        for role in ROLES_OF_KIND[context.workload.kind]:
            context.harness_of(role).build.check_intact()
    else:
        context.run_context.builds.check_intact()
        context.pool.save(context.run_context.scratch)


def _conduct(group: WorkerGroup, filled: FilledTopics | None) -> Measurement:
    workload = group.context.workload
    if filled:
        return PassTrial(group, filled).run()
    if workload.kind == "capacity":
        return CapacityTrial(group).run()
    return measure_burst(group, workload.messages) if workload.messages else StreamTrial(group).run()


def _measure(group: WorkerGroup, filled: FilledTopics | None, ceiling: float | None) -> Outcome:
    context = group.context
    measurement = _conduct(group, filled)
    # A paced record's wait is measured truly through a pause. A rate is just wrong.
    if not context.workload.is_paced and any(worker.was_stopped for worker in measurement.usage.workers):
        raise DisturbedError("the worker was stopped by a signal during the window")
    group.verified.append("pinning")
    figures = figures_of(measurement, group)
    check_invariants(measurement, figures, context.workload)
    if ceiling and figures["msgs_per_s"] <= ceiling:
        figures["ceiling_share"] = figures["msgs_per_s"] / ceiling
    elif ceiling:
        measurement.unavailable["ceiling_share"] = "the trial beat the ceiling, which was measured too low"
    if not context.cluster.nodes:
        measurement.unavailable["broker_cores"] = NOT_OUR_CLUSTER
    write_whole(context.run_context.folder.series(context.stem), series_of(measurement, group))
    return {
        "figures": figures,
        "unavailable": measurement.unavailable,
        "flags": flags_of(measurement, figures, group),
        "percentiles_ms": distributions_of(measurement),
        "threads": measurement.usage.threads(),
        "cpu_sets": measurement.usage.cpu_sets(),
        "phases_s": measurement.phases_s,
    }


def _evidence(group: WorkerGroup) -> Outcome:
    """What is known of the workers, however the trial ended."""
    seen, library = group.cpus_seen, group.context.harness.library
    workers = tuple(
        WorkerRecord(
            role=worker.role,
            cpus=format_cpus(seen.get(worker.name, ())),
            versions=worker.hello.versions,
            effective=_storable(worker.hello.effective, group.context),
            common=group.settings_of(worker),
            metrics={
                name: value
                for name, value in (worker.done.metrics if worker.done else {}).items()
                if value is not None and isfinite(value)
            },
        )
        for worker in group.workers
        if worker.hello
    )
    hello = group.workers[0].hello if group.workers else None
    return {
        "files": group.context.stem,
        "workers": workers,
        "steps": tuple(group.steps),
        "verified": tuple(group.verified),
        "payload_sha256": hello.pool_sha256 if hello and library.hashed else None,
        "client_cpus": format_cpus({cpu for name in seen if not is_broker(name) for cpu in seen[name]})
        or None,
        "broker_cpus": format_cpus({cpu for name in seen if is_broker(name) for cpu in seen[name]}) or None,
    }


def _storable(effective: dict[str, str], context: TrialContext) -> dict[str, str]:
    """A harness should leave its secrets out. Results get forwarded, so the cluster's address goes too."""
    connection, is_external = context.cluster.connection, context.cluster.spec.external is not None
    return {
        name: connection.hide_secrets(value)
        for name, value in effective.items()
        if not ((is_external or connection.secrets) and (holds_secret(name) or _is_login(value, connection)))
        and not (is_external and is_address(name))
    }


def _is_login(value: str, connection: Connection) -> bool:
    return bool(value) and value in (connection.username, connection.password)


def _keep_files(context: TrialContext) -> None:
    with suppress(OSError):
        if any(context.artifacts.iterdir()):
            kept = context.run_context.folder.logs / context.stem
            kept.mkdir(exist_ok=True)  # copytree would also make a renamed run's folder again
            shutil.copytree(context.artifacts, kept, dirs_exist_ok=True)
    shutil.rmtree(context.artifacts, ignore_errors=True)
