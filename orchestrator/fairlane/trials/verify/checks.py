"""Checks the work before its time is trusted. Each raises InvalidError with both numbers."""

import time
from collections import Counter
from collections.abc import Callable

from fairlane.common.clock import wait_until
from fairlane.common.sizes import MIB
from fairlane.host.procfs import ProcessSample
from fairlane.kafka.admin import total_of
from fairlane.kafka.reference import read_last
from fairlane.model.cpus import format_cpus
from fairlane.model.kinds import kind_of
from fairlane.model.workload import STAMP_BYTES
from fairlane.protocol import messages
from fairlane.protocol.histograms import total
from fairlane.protocol.messages import Done, Offsets, Pass, Passed, WindowRecords
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import InvalidError, TrialError
from fairlane.trials.pool import fingerprint
from fairlane.trials.workers.worker import Worker

_READ_BACK_RECORDS = 1200
_READ_BACK_BYTES = 8 * MIB
_LEAST_FETCHED_SHARE = 0.95  # a codec may shrink some records of a sample that it cannot shrink as a whole


def check_hello(worker: Worker, context: TrialContext) -> None:
    hello, harness = worker.hello, context.harness_of(worker.role)
    assert hello is not None
    if hello.protocol != messages.VERSION:
        raise worker.fault(f"speaks protocol {hello.protocol}, and this fairlane speaks {messages.VERSION}")
    # Latency is one process's clock less another's, so each must read the clock that we read.
    if not worker.started_ns <= hello.at_ns <= time.monotonic_ns():
        raise InvalidError(f"the {worker.name} does not share the orchestrator's monotonic clock")
    loaded = hello.versions.get("library", harness.version)
    if harness.source and harness.source.content not in hello.loaded_from:
        raise InvalidError(
            f"the {worker.name} did not load the library that was built {harness.source.title}"
        )
    if not harness.source and not f"{loaded}.".startswith(f"{harness.version}."):
        raise InvalidError(f"the {worker.name} loaded version {loaded} of its library, not {harness.version}")
    if harness.library.hashed and hello.pool_sha256 != context.pool.sha256:
        raise InvalidError(
            f"the {worker.name} holds other payloads than the pool: its SHA-256 hash is "
            f"{hello.pool_sha256[:64] or 'missing'}, not {context.pool.sha256}"
        )


def check_pinning(name: str, sample: ProcessSample, planned: frozenset[int]) -> None:
    for thread in sample.threads.values():
        # No CPUs at all: the thread ended while it was being read.
        if thread.cpus and thread.cpus != planned:
            raise InvalidError(
                f"the {name} is not pinned as planned: the affinity of its thread {thread.name!r} is CPUs "
                f"{format_cpus(thread.cpus)}, not {format_cpus(planned)}"
            )


def check_sends(done: Done) -> None:
    if done.failed:
        raise TrialError(f"{done.failed:,} sends failed, the first with: {(done.first_error or '?')[:400]}")
    if done.acknowledged < done.attempted:
        raise TrialError(f"{done.attempted - done.acknowledged:,} records were never acknowledged")


def check_stored(acknowledged: int, stored: int) -> None:
    if stored < acknowledged:
        raise InvalidError(
            f"{acknowledged:,} records were acknowledged, but {stored:,} are in the topic: "
            f"{acknowledged - stored:,} were lost"
        )


def check_transactions_ended(
    sleep: Callable[[float], None], context: TrialContext, patience_s: float = 5
) -> None:
    """Markers are written a moment after the commit."""
    admin, partitions = context.cluster.admin, context.workload.partitions
    if not wait_until(
        lambda: not admin.has_open_transactions(context.last_topics, partitions), patience_s, 0.1, sleep
    ):
        raise InvalidError(f"a transaction was still open {patience_s:.0f} s after the last record")


def check_read_back(context: TrialContext, ends: Offsets, not_before: Offsets) -> bool:
    """False when retention has left nothing to read."""
    workload, pool = context.workload, context.pool
    wanted = min(_READ_BACK_RECORDS, _READ_BACK_BYTES // max(1, workload.payload.size))
    each = max(1, wanted // (workload.topics * workload.partitions))
    records = read_last(context.cluster.connection, ends, each, not_before)
    skip = STAMP_BYTES if kind_of(workload).record_stamp == "prefix" else 0
    known = pool.fingerprints(skip)
    found = Counter(
        fingerprint(record.key, record.value, skip, *map(record.headers.get, pool.headers))
        for record in records
    )
    if strangers := sum(count for mark, count in found.items() if mark not in known):
        raise InvalidError(
            f"{strangers:,} of {len(records):,} records read back are not payloads of the pool"
            + (", with its headers" if pool.headers else "")
        )
    # One payload sent again and again is in the pool too, and would compress to nothing.
    if (
        len(known) == len(pool)
        and len(found) < min(len(records) / workload.instances, len(pool) / workload.partitions) / 2
    ):
        raise InvalidError(f"{len(records):,} records read back hold only {len(found):,} different payloads")
    return bool(records)


def check_schedule(sent: int, due: float, instances: int) -> None:
    if abs(sent - due) > instances + 1:
        raise InvalidError(f"{due:,.0f} records were due in the window, but the producer counts {sent:,}")


def check_delivery(context: TrialContext, producer: Done, consumer: Done, excess: int) -> None:
    if (timed := total(consumer.histograms.get("e2e", []))) != consumer.window.count:
        raise InvalidError(
            f"{consumer.window.count:,} records arrived in the window, but {timed:,} were timed"
        )
    workload = context.workload
    if not workload.groups:
        _check_arrivals(producer.window, [consumer.window], excess, "")
        return
    if len(consumer.windows) != len(context.groups) * workload.consumers:
        raise InvalidError("the consumer's `done` does not hold one of `windows` for each instance")
    # Members are in the order of topic, then group. The n-th groups of all topics together get every record.
    for number in range(workload.groups):
        members = [
            window
            for index, window in enumerate(consumer.windows)
            if index // workload.consumers % workload.groups == number
        ]
        _check_arrivals(producer.window, members, excess, f" in group {number + 1}")


def _check_arrivals(sent: WindowRecords, parts: list[WindowRecords], excess: int, where: str) -> None:
    count, sequence_sum = sum(part.count for part in parts), sum(part.sequence_sum for part in parts)
    # Retries can store a record twice. The sums then differ, and the count of all records stands in.
    swapped = count == sent.count and sequence_sum != sent.sequence_sum
    if count < sent.count or swapped:
        raise InvalidError(
            f"a record was lost: {sent.count:,} were sent in the window, and {count:,} arrived{where}"
            + (", but not the same ones" if swapped else "")
        )
    if count > sent.count + max(0, excess):
        raise InvalidError(f"{sent.count:,} were sent in the window, but {count:,} arrived{where}")


def check_pass(passed: Passed, asked: Pass, whole_bytes: int, *, has_work: bool = False) -> None:
    skipped = total_of(asked.starts or {})
    stored = total_of(asked.ends) - skipped
    was_cut = passed.end_ns - passed.start_ns >= asked.budget_ns and passed.records < stored
    if not was_cut and passed.records != stored:
        raise InvalidError(
            f"the topic holds {stored:,} records, but a whole pass received {passed.records:,}"
        )
    if not was_cut and not skipped and passed.bytes != whole_bytes:
        raise InvalidError(
            f"the topic holds {whole_bytes:,} bytes, but a whole pass received {passed.bytes:,}"
        )
    if was_cut and has_work:  # in the middle of a poll's records
        return
    # A partition that has given nothing may count as position 0.
    if passed.position is not None and not passed.records <= passed.position <= passed.records + skipped:
        raise InvalidError(
            f"the consumer's offsets advanced by {passed.position - skipped:,}, but it returned "
            f"{passed.records:,} records: some were lost"
        )


def check_fetched(fetched_bytes: float, counted_bytes: float) -> None:
    if fetched_bytes < _LEAST_FETCHED_SHARE * counted_bytes:
        raise InvalidError(
            f"the consumer counts {counted_bytes:,.0f} bytes in the window, but the broker sent it only "
            f"{fetched_bytes:,.0f}: the rest were fetched before the clock started"
        )
