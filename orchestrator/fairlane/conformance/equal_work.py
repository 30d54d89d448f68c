"""Whether a harness does the work that every other does: no more, no less and no later."""

import time
from collections.abc import Iterator

from fairlane.common.clock import ns
from fairlane.common.sizes import MIB
from fairlane.conformance.broker_view import RequestLog
from fairlane.conformance.checker import Checker, Keys, Result
from fairlane.conformance.work import with_prefill
from fairlane.kafka.admin import total_of
from fairlane.protocol.messages import Pass, Passed, Produce, Rest, Rested
from fairlane.trials.outcome import InvalidError
from fairlane.trials.verify import checks
from fairlane.trials.workers.consumer_groups import join_groups
from fairlane.trials.workers.group import WorkerGroup

_POLL = 10
_PATIENCE_S = 60
_STARTS_PATIENCE_S = 10
_REST_S = 0.15
_MOST_RESTS = 30
_LARGE = {"message_size": "15MiB", "partitions": 1}
_ENOUGH_STORED = 20
_MOST_UNCOUNTED = 8


def run(checker: Checker) -> Iterator[Result]:
    subject = checker.subject
    if "consume" in checker.roles:
        settings = subject.honoured("consume", {"fetch.max.wait.ms": "50", "max.poll.records": str(_POLL)})
        scenario = {"kind": "consume", "partitions": 3, "prefill": "1MiB", "consumer": settings}
        yield checker.check("assignment", scenario, lambda group: _Passes(checker, group).check_assignment())
        if "turns" in subject.library.features:
            yield checker.check(
                "pass with starts", scenario, lambda group: _Passes(checker, group).check_starts()
            )
        for mode in ("sync", "async") if "groups" in subject.library.features else ():
            yield _check_commits(checker, mode, scenario)
    if "produce" in checker.roles:
        yield _check_large_records(checker)


def _check_commits(checker: Checker, mode: str, scenario: Keys) -> Result:
    name = f"{mode} commits"
    if "max.poll.records" not in scenario["consumer"]:
        return Result(name, "skipped", "its settings map cannot honour max.poll.records")
    return checker.check(
        name, {**scenario, "commit": mode}, lambda group: _Passes(checker, group).check_commits()
    )


class _Passes:
    """Watches a second pass: a library may set itself up in the first, or work properly only then."""

    def __init__(self, checker: Checker, group: WorkerGroup) -> None:
        with_prefill(group.context)
        (consumer,) = group.start("consume")
        self._group, self._consumer, self._ends = group, consumer, group.context.end_offsets()
        self._broker_log = checker.run_context.folder.broker_log
        if join_groups(group, consumer):
            self._rest()
        self._read()

    def check_assignment(self) -> str:
        self._read()
        if look_ups := self._count("LIST_OFFSETS"):
            raise InvalidError(
                f"it asked the broker for offsets {look_ups} times in a pass; start from the number 0, "
                "or those round trips are timed"
            )
        return "a pass looks up no offsets"

    def check_starts(self) -> str:
        ((topic, ends),) = self._ends.items()
        starts = {topic: {partition: end * partition // (len(ends) - 1) for partition, end in ends.items()}}
        asked = Pass(starts=starts, ends=self._ends, budget_ns=ns(_STARTS_PATIENCE_S))
        passed = self._group.ask(self._consumer, asked, Passed, _PATIENCE_S)
        if passed.records != (unread := total_of(self._ends) - total_of(starts)):
            raise InvalidError(
                f"{unread:,} records follow `starts`, and the pass received {passed.records:,}"
            )
        checks.check_pass(passed, asked, 0)
        return "it reads from the given offsets to the end"

    def check_commits(self) -> str:
        self._await_commits()  # or the first pass's late ones would count for the second
        self._read()
        commits, polls = self._await_commits(), self._records / _POLL
        seen = f"{commits:,} commits for {self._records:,} records, in polls of {_POLL}"
        if not 0.9 * polls <= commits <= 1.2 * polls:
            raise InvalidError(f"the broker saw {seen}; commit once after each poll that gave records")
        return seen

    def _await_commits(self) -> int:
        """Asynchronous ones can still be under way."""
        for _ in range(_MOST_RESTS):
            if (commits := self._count("OFFSET_COMMIT")) >= 0.9 * self._records / _POLL:
                break
            self._rest()
        return commits

    def _read(self) -> None:
        self._log = RequestLog(self._broker_log)
        asked = Pass(ends=self._ends, budget_ns=ns(_PATIENCE_S))
        self._records = self._group.ask(self._consumer, asked, Passed, 2 * _PATIENCE_S).records
        self._rest()

    def _rest(self) -> None:
        self._group.ask(self._consumer, Rest(wait_ns=ns(_REST_S)), Rested, _PATIENCE_S)

    def _count(self, kind: str) -> int:
        return sum(1 for _ in self._log.requests(kind))


def _check_large_records(checker: Checker) -> Result:
    one_at_a_time = {"max.in.flight.requests.per.connection": "1"}
    if not checker.subject.honoured("produce", one_at_a_time):
        return Result("large records", "skipped", "its settings map cannot keep to one request in flight")
    room = {"batch.size": str(16 * MIB), "max.request.size": str(17 * MIB)}
    wanted = one_at_a_time | room | {"enable.idempotence": "false"}
    scenario = {"kind": "produce", **_LARGE, "producer": checker.subject.honoured("produce", wanted)}
    return checker.check("large records", scenario, _watch_reports)


def _watch_reports(group: WorkerGroup) -> str:
    """With one request in flight, a stored record shows that the library has the report of the one before."""
    (producer,) = group.start("produce")
    producer.send(Produce(at_ns=time.monotonic_ns(), rate=None))
    stored, deadline = 0, time.monotonic() + _PATIENCE_S
    while stored < _ENOUGH_STORED:
        if producer.counts.failed or time.monotonic() > deadline:
            raise producer.fault(f"delivered only {stored} records of {_LARGE['message_size']}")
        stored = group.context.stored()
        group.await_ticks_after(time.monotonic_ns())
        if (counted := producer.counts.acknowledged) < stored - _MOST_UNCOUNTED:
            raise InvalidError(
                f"the broker had stored {stored} records of {_LARGE['message_size']}, and a later tick "
                f"counted {counted}; serve reports after every mebibyte"
            )
    return "their reports are counted as they come"
