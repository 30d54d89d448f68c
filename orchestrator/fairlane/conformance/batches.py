"""Whether matched settings give the batches that they give other libraries, as the broker sees them."""

from collections.abc import Iterator
from statistics import fmean, median

from fairlane.clients.client_settings import BatchesInFlight
from fairlane.clients.java_terms import IDEMPOTENCE, IN_FLIGHT
from fairlane.clients.settings_map import Rule
from fairlane.conformance.broker_view import stored_batches
from fairlane.conformance.checker import Checker, Result
from fairlane.conformance.effects import PLAIN
from fairlane.conformance.observed import Probe, observe
from fairlane.trials.trial import Preflight

_PARTITIONS = 6
_SPREAD = {"match": True, "partitions": _PARTITIONS, "partitioner": "round-robin"}
_TOLERANCE = 0.25
_RECORD_FRAMING = 10  # bytes
# Message and batch sizes. The second needs 14,000 records to be queued before any batch is full.
_SIZES = ((1024, 16384), (100, 262144))
_SMALL_BATCH = 4096
_MATCHED_REQUEST = 1048576


def run(checker: Checker) -> Iterator[Result]:
    if "produce" in checker.roles:
        for message_size, batch_size in _SIZES:
            yield check_records_a_batch(checker, message_size, batch_size)
        yield check_bytes_in_flight(checker)


def check_records_a_batch(checker: Checker, message_size: int, batch_size: int) -> Result:
    check = f"records in a batch of {batch_size:,} bytes"
    # With this linger, nothing but its size ends a batch, also on a slow host.
    wanted = {"compression.type": "none", "batch.size": str(batch_size), "linger.ms": "2000"}
    if checker.subject.honoured("produce", wanted) != wanted:
        return Result(check, "skipped", "its settings map cannot honour batch.size and linger.ms")
    is_shared = (checker.subject.library.settings.rule("produce", "batch.size") or Rule()).shared
    fitting = (min(batch_size, _MATCHED_REQUEST // _PARTITIONS) if is_shared else batch_size) // (
        message_size + _RECORD_FRAMING
    )
    scenario = {"kind": "produce", "message_size": message_size, "producer": wanted, **_SPREAD}
    with checker.context(scenario | {"warmup": {"messages": 3 * _PARTITIONS * fitting}}) as context:
        outcome = Preflight(context, None).run_alone()
        if outcome.status != "ok":
            return Result(check, "failed", outcome.reason)
        batches = stored_batches(context.cluster.connection.bootstrap, context.topics[0], 0)
    sizes = [batch.records for batch in batches]
    # The median record's batch: Java sends part-filled ones along with each that is due.
    usual = fmean(sizes) if is_shared else median(size for size in sizes for _ in range(size))
    text = f"a stored batch holds {usual:,.0f} records, and {fitting:,} fit"
    # In a shared buffer one partition can take another's room. Bytes in flight bound their sum.
    if usual < (1 - _TOLERANCE) * fitting or (usual > (1 + _TOLERANCE) * fitting and not is_shared):
        fix = "map batch.size to the limit of one partition's batch, and queue enough to fill them all"
        return Result(check, "failed", f"{text}; {fix}")
    return Result(check, "passed", text)


def check_bytes_in_flight(checker: Checker) -> Result:
    """Over all of its connections. `match` names the difference between two libraries by this claim."""
    check = "bytes in flight"
    given = PLAIN | {"batch.size": str(_SMALL_BATCH), IDEMPOTENCE: "false", IN_FLIGHT: "3"}
    with observe(checker, Probe("produce", _SPREAD | {"rate": 1000}, {}, given, stalls=True)) as seen:
        if seen.outcome.status != "ok":
            return Result(check, "failed", seen.outcome.reason)
        claim = BatchesInFlight.of(seen.context.harness.library, seen.reported)
        if claim is None or "batch.size" not in seen.given:
            return Result(check, "skipped", f"its settings map has no rule for batch.size or {IN_FLIGHT}")
    found, batches = seen.traffic.bytes_in_flight, claim.most(_PARTITIONS)
    text = (
        f"{found:,} bytes were in flight while answers were held back, "
        f"and its map allows {batches} batches of {_SMALL_BATCH:,}"
    )
    if not 0.5 < found / (batches * _SMALL_BATCH) < 1 + _TOLERANCE:
        return Result(check, "failed", f"{text}; fix the rule for {IN_FLIGHT} in library.yaml")
    return Result(check, "passed", text)
