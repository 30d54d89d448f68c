"""Turns a fault into a trial's outcome, and leaves no worker running."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import isfinite

from fairlane.clients import Connection
from fairlane.clients.refusals import holds_secret, is_address
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.cpus import format_cpus
from fairlane.model.trial import WorkerRecord
from fairlane.trials.context import TrialContext
from fairlane.trials.measure.pods import results_of_kill
from fairlane.trials.measure.usage import is_broker
from fairlane.trials.outcome import (
    DisturbedError,
    InvalidError,
    Outcome,
    OutOfMemoryError,
    Results,
    TrialError,
    WorkerFacts,
)
from fairlane.trials.workers.group import WorkerGroup


class Guard:
    def __init__(self, context: TrialContext) -> None:
        self._context = context
        self.group = WorkerGroup(context)
        self.outcome: Outcome | None = None  # once the trial is over

    @contextmanager
    def catching_faults(self) -> Iterator[None]:
        try:
            yield
        except (TrialError, BrokerLostError, RefusedError) as error:
            self.group.close()
            self.end(self._outcome_of(error))

    def end(self, outcome: Outcome) -> None:
        if outcome.status == "ok":
            self.group.hand_on()
        self.close()
        self._check_own_files(outcome)
        reason = self._context.cluster.connection.hide_secrets(outcome.reason)
        self.outcome = replace(outcome, reason=reason, evidence=_evidence(self.group))

    def close(self) -> None:
        """Safe to repeat."""
        self.group.close()
        context = self._context
        with suppress(OSError):
            if any(context.artifacts.iterdir()):
                kept = context.run_context.folder.logs / context.stem
                kept.mkdir(exist_ok=True)  # copytree would also make a renamed run's folder again
                shutil.copytree(context.artifacts, kept, dirs_exist_ok=True)
        shutil.rmtree(context.artifacts, ignore_errors=True)

    def _outcome_of(self, error: Exception) -> Outcome:
        try:
            self.group.check_not_paused()  # a pause makes any wait run out
        except DisturbedError as pause:
            error = pause
        try:
            if isinstance(error, TrialError):  # a client that fails because its broker did is not to blame
                self._context.cluster.check_answering()
        except BrokerLostError as loss:
            error = loss
        if isinstance(error, OutOfMemoryError):
            return Outcome(results=results_of_kill(self.group, str(error)))
        if isinstance(error, TrialError) and not isinstance(error, DisturbedError):
            if self.group.evictions and not self._context.workload.faults:
                return Outcome("failed", _after_evictions(self.group, error), "client")
            return Outcome(error.status, str(error), "client")
        return Outcome.disturbed_by_host(str(error), lost_broker=isinstance(error, BrokerLostError))

    def _check_own_files(self, outcome: Outcome) -> None:
        """A damaged cache stops the run. It must neither count against a client nor change a figure."""
        context = self._context
        if outcome.status == "ok":
            for role in context.kind.roles:
                context.harness_of(role).build.check_intact()
        else:
            context.run_context.builds.check_intact()
            context.pool.save(context.run_context.scratch)


def run_guarded(context: TrialContext, work: Callable[[WorkerGroup], Results | None]) -> Outcome:
    guard = Guard(context)
    try:
        with guard.catching_faults():
            guard.end(Outcome(results=work(guard.group) or Results()))
    finally:
        guard.close()
    assert guard.outcome
    return guard.outcome


def _after_evictions(group: WorkerGroup, error: TrialError) -> str:
    """An eviction upsets every count, so a check that fails after one proves no loss."""
    return (
        f"{group.why_evicted()}. Then {'it read records again' if isinstance(error, InvalidError) else error}"
    )


def _evidence(group: WorkerGroup) -> WorkerFacts:
    seen, library = group.cpus_seen, group.context.harness.library
    workers = tuple(
        WorkerRecord(
            role=worker.role,
            cpus=format_cpus(seen.get(worker.name, ())),
            versions=worker.hello.versions,
            effective=_storable(worker.hello.effective, group.context),
            common=group.settings_of(worker),
            ran_before=group.ran_before[worker],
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
    return WorkerFacts(
        files=group.context.stem,
        workers=workers,
        steps=tuple(group.steps),
        verified=tuple(group.verified),
        payload_sha256=hello.pool_sha256 if hello and library.hashed else None,
        client_cpus=format_cpus({cpu for name in seen if not is_broker(name) for cpu in seen[name]}) or None,
        broker_cpus=format_cpus({cpu for name in seen if is_broker(name) for cpu in seen[name]}) or None,
    )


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
