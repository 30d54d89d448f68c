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
from fairlane.trials.context import Setting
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
from fairlane.trials.workers.group import Crew

Outcome = dict[str, Any]  # fields of a Trial


def run_trial(setting: Setting, filled: FilledTopics | None, ceiling: float | None) -> Outcome:
    return run_guarded(setting, lambda crew: _measure(crew, filled, ceiling))


def run_preflight(setting: Setting, filled: FilledTopics | None) -> Outcome:
    def try_out(crew: Crew) -> Outcome:
        # A preflight's window is too short to be sure of holding a message.
        with suppress(EmptyWindowError):
            _conduct(crew, filled)
        return {}

    return run_guarded(setting, try_out)


def run_ceiling(setting: Setting) -> Outcome:
    return run_guarded(setting, lambda crew: {"figures": {"msgs_per_s": measure_ceiling(crew)}})


def spoilt_by_host(reason: str) -> Outcome:
    return {"status": "failed", "blame": "host", "reason": reason, "voids_attempt": True}


def lost_broker(reason: str) -> Outcome:
    return spoilt_by_host(reason) | {"lost_broker": True}


def run_guarded(setting: Setting, work: Callable[[Crew], Outcome]) -> Outcome:
    """Turns a fault into the outcome, and leaves no worker running."""
    crew = Crew(setting)
    try:
        try:
            with crew:
                outcome = work(crew) | {"status": "ok"}
        except TrialError as error:
            # A client that fails because its broker did is not to blame.
            setting.cluster.check_answering()
            if isinstance(error, DisturbedError):
                outcome = spoilt_by_host(str(error))
            else:
                outcome = {"status": error.status, "blame": "client", "reason": str(error)}
    except BrokerLostError as error:
        outcome = lost_broker(str(error))
    except RefusedError as error:  # it had taken the topics
        outcome = spoilt_by_host(str(error))
    finally:
        _keep_files(setting)
    _check_own_files(setting, outcome)
    if "reason" in outcome:
        outcome["reason"] = setting.cluster.connection.hide_secrets(outcome["reason"])
    return outcome | _evidence(crew)


def _check_own_files(setting: Setting, outcome: Outcome) -> None:
    """A damaged cache stops the run. It must neither count against a client nor change a figure."""
    if outcome["status"] == "ok":
        for role in ROLES_OF_KIND[setting.workload.kind]:
            setting.harness_of(role).build.check_intact()
    else:
        setting.rig.builds.check_intact()
        setting.pool.save(setting.rig.scratch)


def _conduct(crew: Crew, filled: FilledTopics | None) -> Measurement:
    workload = crew.setting.workload
    if filled:
        return PassTrial(crew, filled).run()
    if workload.kind == "capacity":
        return CapacityTrial(crew).run()
    return measure_burst(crew, workload.messages) if workload.messages else StreamTrial(crew).run()


def _measure(crew: Crew, filled: FilledTopics | None, ceiling: float | None) -> Outcome:
    setting = crew.setting
    measurement = _conduct(crew, filled)
    # A paced record's wait is measured truly through a pause. A rate is just wrong.
    if not setting.workload.is_paced and any(worker.was_stopped for worker in measurement.usage.workers):
        raise DisturbedError("the worker was stopped by a signal during the window")
    crew.verified.append("pinning")
    figures = figures_of(measurement, crew)
    check_invariants(measurement, figures, setting.workload)
    if ceiling and figures["msgs_per_s"] <= ceiling:
        figures["ceiling_share"] = figures["msgs_per_s"] / ceiling
    elif ceiling:
        measurement.unavailable["ceiling_share"] = "the trial beat the ceiling, which was measured too low"
    if not setting.cluster.nodes:
        measurement.unavailable["broker_cores"] = NOT_OUR_CLUSTER
    write_whole(setting.rig.folder.series(setting.stem), series_of(measurement, crew))
    return {
        "figures": figures,
        "unavailable": measurement.unavailable,
        "flags": flags_of(measurement, figures, crew),
        "percentiles_ms": distributions_of(measurement),
        "threads": measurement.usage.threads(),
        "cpu_sets": measurement.usage.cpu_sets(),
        "phases_s": measurement.phases_s,
    }


def _evidence(crew: Crew) -> Outcome:
    """What is known of the workers, however the trial ended."""
    seen, library = crew.cpus_seen, crew.setting.harness.library
    workers = tuple(
        WorkerRecord(
            role=worker.role,
            cpus=format_cpus(seen.get(worker.name, ())),
            versions=worker.hello.versions,
            effective=_storable(worker.hello.effective, crew.setting),
            common=crew.settings_of(worker),
            metrics={
                name: value
                for name, value in (worker.done.metrics if worker.done else {}).items()
                if value is not None and isfinite(value)
            },
        )
        for worker in crew.workers
        if worker.hello
    )
    hello = crew.workers[0].hello if crew.workers else None
    return {
        "files": crew.setting.stem,
        "workers": workers,
        "steps": tuple(crew.steps),
        "verified": tuple(crew.verified),
        "payload_sha256": hello.pool_sha256 if hello and library.hashed else None,
        "client_cpus": format_cpus({cpu for name in seen if not is_broker(name) for cpu in seen[name]})
        or None,
        "broker_cpus": format_cpus({cpu for name in seen if is_broker(name) for cpu in seen[name]}) or None,
    }


def _storable(effective: dict[str, str], setting: Setting) -> dict[str, str]:
    """A harness should leave its secrets out. Results get forwarded, so the cluster's address goes too."""
    connection, is_external = setting.cluster.connection, setting.cluster.spec.external is not None
    return {
        name: connection.hide_secrets(value)
        for name, value in effective.items()
        if not ((is_external or connection.secrets) and (holds_secret(name) or _is_login(value, connection)))
        and not (is_external and is_address(name))
    }


def _is_login(value: str, connection: Connection) -> bool:
    return bool(value) and value in (connection.username, connection.password)


def _keep_files(setting: Setting) -> None:
    with suppress(OSError):
        if any(setting.keepsakes.iterdir()):
            kept = setting.rig.folder.logs / setting.stem
            kept.mkdir(exist_ok=True)  # copytree would also make a renamed run's folder again
            shutil.copytree(setting.keepsakes, kept, dirs_exist_ok=True)
    shutil.rmtree(setting.keepsakes, ignore_errors=True)
