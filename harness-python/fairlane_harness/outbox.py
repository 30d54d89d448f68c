"""Records that succeed or fail together: those of a transaction, or else those of one poll."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import length_hint
from time import monotonic_ns, sleep
from typing import Any

from fairlane_harness.drivers.base import Driver, Offer, ProducerClient, Report, Transactor
from fairlane_harness.histogram import Latencies
from fairlane_harness.job import Instance, Job
from fairlane_harness.wire import HarnessError

NEVER = sys.maxsize

_ROOM_CHECK_NS = 10_000_000
_AFTER_ERROR_S = 0.1


class Outbox:
    def __init__(self, job: Job, instance: Instance, driver: Driver, commits: Latencies) -> None:
        self._open = partial(driver.open_transactor, job, instance)
        self.producer = self._open()
        self.size = 0
        self.deadline_ns = NEVER
        self.note: Report = self._note  # one object, since a driver may keep a wrapper for each
        self._transaction = job.transaction
        self._commits = commits
        self._failure: object = None
        self._aborts_owed = 0.0
        self._to_send_again: list[tuple[str, list[Offer], Any]] = []

    @property
    def room(self) -> int:
        return self._transaction.records - self.size if self._transaction else NEVER

    def is_due(self, at_ns: int) -> bool:
        return self.size > 0 and (not self._transaction or not self.room or at_ns >= self.deadline_ns)

    def send(self, topic: str, offers: list[Offer], headers: Any = None) -> None:
        """No more than `room`, each with `note` as its report. Only a single record can have headers."""
        if not self.size and self._transaction:
            self.deadline_ns = monotonic_ns() + self._transaction.every_ns
            self._aborts_owed += self._transaction.abort_share
            self._begin()
        self.size += len(offers)
        if self._aborts_owed >= 1:
            self._to_send_again.append((topic, offers, headers))
        self._offer(topic, offers, headers)

    def finish(self, add_offsets: Callable[[Transactor], None] = lambda _: None) -> object:
        """Gives the error, if any. `add_offsets` comes before a transaction's commit, or after the flush."""
        try:
            if self._transaction:
                self._commit(add_offsets)
            else:
                self.producer.flush()
                if not self._failure:
                    add_offsets(self.producer)
        except self.producer.refusal as error:
            self._failure = error
        if failure := self._failure:
            print(repr(failure), file=sys.stderr)
            self.discard()
        self._clear()
        return failure

    def discard(self) -> None:
        """A producer that cannot abort makes way for a new one, whose start settles the transaction."""
        try:
            if self._transaction and self.size:
                self.producer.abort()
        except Exception as error:  # some libraries assert their state
            print(repr(error), file=sys.stderr)
            self._reopen()
        self._clear()

    def _commit(self, add_offsets: Callable[[Transactor], None]) -> None:
        if self._aborts_owed >= 1 and not self._failure:
            self._aborts_owed -= 1
            self.producer.flush()  # an abort would drop what is still queued
            self.producer.abort()
            self._begin()
            for each in self._to_send_again:
                self._offer(*each)
        if not self._failure:
            began_ns = monotonic_ns()
            add_offsets(self.producer)
            self.producer.commit()
            self._commits.record(began_ns, monotonic_ns())

    def _begin(self) -> None:
        try:
            self.producer.begin()
        except self.producer.refusal as error:
            self._failure = error

    def _offer(self, topic: str, offers: list[Offer], headers: Any) -> None:
        while not self._failure:
            rest = iter(offers)
            try:
                if headers:
                    self.producer.send(topic, *next(rest), headers=headers)
                else:
                    self.producer.send_each(topic, rest)
                return
            except BufferError:
                offers = offers[-1 - length_hint(rest) :]
                self.producer.serve(_ROOM_CHECK_NS)
            except self.producer.refusal as error:
                self._failure = error

    def _note(self, error: object, _: object) -> None:
        if error is not None:
            self._failure = error

    def _clear(self) -> None:
        self.size, self.deadline_ns, self._failure, self._to_send_again = 0, NEVER, None, []

    def _reopen(self) -> None:
        with suppress(Exception):
            self.producer.close()
        while True:
            try:
                self.producer = self._open()
                return
            except (self.producer.refusal, HarnessError) as error:
                print(repr(error), file=sys.stderr)
                sleep(_AFTER_ERROR_S)


class TransactionalProducer(ProducerClient):
    """Reports its records when their transaction has ended."""

    def __init__(self, outbox: Outbox) -> None:
        self.send: Callable[..., None] = self._send
        self.refusal: type[Exception] = outbox.producer.refusal
        self._outbox = outbox
        self._reports: list[Report] = []

    def effective(self) -> dict[str, str]:
        return self._outbox.producer.effective()

    def _send(
        self, topic: str, value: bytes, key: bytes | None, partition: int, report: Report, headers: Any = None
    ) -> None:
        self._outbox.send(topic, [(value, key, partition, self._outbox.note)], headers)
        self._reports.append(report)
        self.rest_until(monotonic_ns())

    def send_each(self, topic: str, records: Iterator[Offer]) -> None:
        outbox, left, note = self._outbox, list(records), self._outbox.note
        while left:
            taken, left = left[: outbox.room], left[outbox.room :]
            outbox.send(topic, [(value, key, partition, note) for value, key, partition, _ in taken])
            self._reports += [offer[-1] for offer in taken]
            self.rest_until(monotonic_ns())

    def serve(self, wait_ns: int) -> None:
        self._outbox.producer.serve(wait_ns)

    def rest_until(self, next_ns: int) -> None:
        if self._outbox.is_due(next_ns):
            error, reports, self._reports = self._outbox.finish(), self._reports, []
            for report in reports:
                report(error, None)
