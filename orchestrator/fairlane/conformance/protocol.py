"""How a harness greets, refuses and ends."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairlane.common.clock import ns, wait_until
from fairlane.conformance.checker import Checker, Result
from fairlane.model.workload import Role
from fairlane.protocol.messages import Follow, Job, Produce
from fairlane.study.syntax.keys import SIDES
from fairlane.trials.context import TrialContext
from fairlane.trials.guard import run_guarded
from fairlane.trials.outcome import Outcome, TrialError
from fairlane.trials.trial import ClientTrial
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.reuse import Lease
from fairlane.trials.workers.worker import Worker

_EXIT_S = 5
_TICKS_S = 0.6
_LEAST_TICKS = 3


class _LaterJob(Job):
    field_of_a_later_release: bool = True


@dataclass(frozen=True)
class _LaterContext(TrialContext):
    def job(self, role: Role, *, null_client: bool = False, seat: int = 0) -> Job:
        return _LaterJob(**dict(super().job(role)))


def check_greeting(checker: Checker) -> Result:
    return checker.check("hello, ticks and stop", checker.every_role, _greet_and_stop)


def run(checker: Checker) -> Iterator[Result]:
    yield checker.check("end of input", checker.every_role, _end_input)
    role = checker.roles[0]
    with checker.context({"kind": role}) as context:
        outcome = run_guarded(_LaterContext(**vars(context)), _only_start)
    yield _judge_refusal("unknown job field", outcome, "field_of_a_later_release")
    with checker.context({"kind": role, "native": {SIDES[role]: {"no.such.setting": 1}}}) as context:
        outcome = run_guarded(context, _only_start)
    yield _judge_refusal("unknown setting", outcome, "no.such.setting")
    if "reuse" in checker.subject.library.features:
        yield _check_reuse(checker)


def _check_reuse(checker: Checker) -> Result:
    """The second of two trials must find the first one's workers idle, and pass every check."""
    try:
        for scenario in ("first", "second"):
            with checker.context({**checker.every_role, "reuse": True}) as context:
                outcome = ClientTrial(replace(context, lease=Lease(scenario, needs_fresh=False))).run_alone()
    finally:
        checker.run_context.idle_workers.clear()
    if outcome.status == "ok" and not all(worker.ran_before for worker in outcome.evidence.workers):
        return Result(
            "reset", "failed", "it sent no `idle`, or then kept a connection, a thread or some work"
        )
    return Result.of("reset", outcome, "one process serves two jobs, and keeps nothing of the first")


def _start(group: WorkerGroup) -> list[Worker]:
    return group.start(*group.context.kind.roles)


def _only_start(group: WorkerGroup) -> None:
    _start(group)


def _greet_and_stop(group: WorkerGroup) -> str:
    workers = _start(group)
    group.await_ticks_after(time.monotonic_ns() + ns(_TICKS_S))
    for worker in workers:
        if len(worker.points) < _LEAST_TICKS:
            raise worker.fault(f"sent {len(worker.points)} ticks in {_TICKS_S} s; send one every 100 ms")
        if worker.counts.attempted or worker.messages:
            raise worker.fault("sent or received records before `go`")
        group.stop(worker, drain_s=1)
        _await_exit(worker, "`done`")
    return "it holds the pool's bytes, shares our clock, and exits after `stop`"


def _end_input(group: WorkerGroup) -> str:
    workers = _start(group)
    for worker in workers:
        starts = group.context.end_offsets()
        worker.send(
            Produce(at_ns=time.monotonic_ns(), rate=500)
            if worker.role == "produce"
            else Follow(offsets=starts)
        )
    group.await_ticks_after(time.monotonic_ns() + ns(0.2))
    for worker in workers:
        worker.handle.close_input()
        _await_exit(worker, "its input ended")
    return "it exits in the middle of its work"


def _await_exit(worker: Worker, since: str) -> None:
    def has_ended() -> str | None:
        worker.handle.read()
        return worker.handle.ending()

    if not wait_until(has_ended, _EXIT_S, 0.02):
        raise TrialError(
            f"the {worker.name} still ran {_EXIT_S} s after {since}; "
            "exit at once, without closing its clients"
        )


def _judge_refusal(check: str, outcome: Outcome, name: str) -> Result:
    if outcome.status == "ok":
        return Result(check, "failed", f"it accepted {name}; answer `error`, or a mistake would pass unseen")
    if "reported: " not in outcome.reason:
        return Result(check, "failed", f"it did not answer {name} with `error`: {outcome.reason}")
    return Result(check, "passed", "it answers with `error`")
