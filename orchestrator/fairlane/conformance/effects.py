"""For each setting, whether a value is in force, by what the broker, the relay and the kernel saw."""

import gzip
import zlib
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

from confluent_kafka import murmur2

from fairlane.clients.java_terms import BATCH_COUNTS, IN_FLIGHT, IN_FLIGHT_PER_PARTITION, as_number
from fairlane.conformance.observed import Seen, Verdict, observe
from fairlane.conformance.relay import CONSUMER_GROUP_HEARTBEAT, FETCH, JOIN_GROUP, PRODUCE
from fairlane.kafka.reference import read_last

GZIP_LEVEL = "compression.gzip.level"
PLAIN = {"compression.type": "none", "linger.ms": "200"}

_SLACK = 1.2  # libraries count a batch's or a request's framing differently
_ZLIB_DEFAULT = 6
_GZIP_HEADER, _GZIP_TRAILER = 10, 8
_SAME_LEVEL = 0.003  # of the compressed size


def _acks(seen: Seen, value: str) -> Verdict:
    return seen.in_requests("PRODUCE", value, lambda request: [str(request["acks"]).replace("-1", "all")])


def _idempotence(seen: Seen, value: str) -> Verdict:
    marked = sum(batch.is_idempotent for batch in seen.batches)
    wanted = len(seen.batches) if value == "true" else 0
    return marked == wanted, f"{marked} of {len(seen.batches)} stored batches have a producer id"


def _batch_size(seen: Seen, value: str) -> Verdict:
    largest = max(batch.size for batch in seen.batches)
    least = int(value) / 2 if PLAIN.items() <= seen.given.items() else 0  # nothing else makes batches fill
    return least < largest < _SLACK * int(value), f"the largest stored batch has {largest:,} bytes"


def _batch_counts(seen: Seen, value: str) -> Verdict | None:
    if not (sizes := [len(gzip.decompress(body)) for body in _gzip_bodies(seen)]):
        return None
    limit = int(seen.reported["batch.size"])
    text = f"a batch of at most {limit:,} bytes holds up to {max(sizes):,} before compression"
    return (max(sizes) > _SLACK * limit) == (value == "compressed bytes"), text


def _request_size(seen: Seen, value: str) -> Verdict:
    largest, limit = seen.traffic.largest[PRODUCE], as_number(value)
    return limit is None or largest < _SLACK * limit, f"the largest request has {largest:,} bytes"


def _in_flight(seen: Seen, value: str) -> Verdict:
    """The topic has one partition. librdkafka's limit for that is about one, so less is all that is asked."""
    found, per_connection = seen.traffic.in_flight, int(seen.reported[IN_FLIGHT])
    holds = found == per_connection if int(value) == per_connection else found < per_connection
    return holds, f"while answers were held back, {found} of {per_connection} requests were in flight"


def _codec(seen: Seen, value: str) -> Verdict:
    codecs = {batch.codec for batch in seen.batches}
    # Some libraries leave a batch as it is where compression would not shrink it.
    return codecs - {"none"} == {value} - {"none"}, f"stored batches have {', '.join(sorted(codecs))}"


def _gzip_level(seen: Seen, value: str) -> Verdict | None:
    if not (bodies := _gzip_bodies(seen)):
        return None
    level, largest = _ZLIB_DEFAULT if value == "-1" else int(value), max(bodies, key=len)
    records, stored = gzip.decompress(largest), largest[_GZIP_HEADER:-_GZIP_TRAILER]
    if levels := [each for each in range(1, 10) if zlib.compress(records, each, -zlib.MAX_WBITS) == stored]:
        return level in levels, f"zlib makes the stored bytes at level {' or '.join(map(str, levels))}"
    # Another compressor than zlib can only be held against itself, with a level named by its number.
    named = level if seen.given.get(GZIP_LEVEL) != str(level) else _ZLIB_DEFAULT
    if not seen.checker.subject.honoured("produce", {GZIP_LEVEL: str(named)}):
        return None
    with observe(seen.checker, replace(seen.probe, helping=seen.given | {GZIP_LEVEL: str(named)})) as other:
        if other.outcome.status != "ok":
            return False, other.outcome.reason
        change = _against_zlib(bodies) / _against_zlib(_gzip_bodies(other)) - 1
    text = f"stored batches differ by {change:+.2%} from those with level {named} named"
    return (abs(change) < _SAME_LEVEL) == (named == level), text


def _gzip_bodies(seen: Seen) -> list[bytes]:
    return [batch.body for batch in seen.batches if batch.codec == "gzip"]


def _against_zlib(bodies: list[bytes]) -> float:
    """Two trials cut their batches differently. This ratio hardly depends on that."""
    return sum(map(len, bodies)) / sum(len(gzip.compress(gzip.decompress(body))) for body in bodies)


def _linger(seen: Seen, value: str) -> Verdict:
    expected = int(value) / 1000 * (seen.context.workload.rate or 0)
    usual = median(batch.records for batch in seen.batches)
    text = f"a batch holds {usual:g} records, and {expected:g} fall due meanwhile"
    return expected / 2 <= usual <= expected * 2, text


def _socket_buffer(seen: Seen, value: str, side: str) -> Verdict | None:
    buffers = seen.traffic.buffers.get(PRODUCE if seen.probe.role == "produce" else FETCH)
    if buffers is None or value == "-1":  # the system's size changes with the traffic
        return None
    size = getattr(buffers, side)
    return size == int(value), f"the socket's {side} buffer has {size:,} bytes"


def _partition_fetch_bytes(seen: Seen, value: str) -> Verdict:
    def sizes(request: Any) -> list[object]:
        return [each["partitionMaxBytes"] for topic in request["topics"] for each in topic["partitions"]]

    return seen.in_requests("FETCH", value, sizes)


def _group_protocol(seen: Seen, value: str) -> Verdict:
    protocols = {JOIN_GROUP: "classic", CONSUMER_GROUP_HEARTBEAT: "consumer"}
    used = [name for kind, name in protocols.items() if kind in seen.traffic.largest]
    return used == [value], f"it joined by the {' and the '.join(used)} protocol"


def _round_robin(seen: Seen) -> Verdict:
    counts = seen.context.end_offsets()[seen.context.topics[0]].values()
    return max(counts) - min(counts) <= 1, f"partitions hold {min(counts)} to {max(counts)} records"


def _murmur2(seen: Seen) -> Verdict:
    ((topic, ends),) = seen.context.end_offsets().items()
    placed = [
        murmur2(record.key or b"", len(ends)) == partition
        for partition, end in ends.items()
        for record in read_last(seen.context.cluster.connection, {topic: {partition: end}}, 50)
    ]
    return all(placed), f"{sum(placed)} of {len(placed)} keys are where Java would put them"


# None where this trial or this host cannot tell.
EFFECTS: dict[str, Callable[[Seen, str], Verdict | None]] = {
    "acks": _acks,
    "enable.idempotence": _idempotence,
    "batch.size": _batch_size,
    BATCH_COUNTS: _batch_counts,
    "max.request.size": _request_size,
    IN_FLIGHT_PER_PARTITION: _in_flight,
    "compression.type": _codec,
    GZIP_LEVEL: _gzip_level,
    "linger.ms": _linger,
    "send.buffer.bytes": lambda seen, value: _socket_buffer(seen, value, "send"),
    "receive.buffer.bytes": lambda seen, value: _socket_buffer(seen, value, "receive"),
    "fetch.max.wait.ms": lambda seen, value: seen.in_fetches("maxWaitMs", value),
    "fetch.min.bytes": lambda seen, value: seen.in_fetches("minBytes", value),
    "fetch.max.bytes": lambda seen, value: seen.in_fetches("maxBytes", value),
    "max.partition.fetch.bytes": _partition_fetch_bytes,
    "isolation.level": lambda seen, value: seen.in_fetches("isolationLevel", int(value == "read_committed")),
    "group.protocol": _group_protocol,
    "partitioner": lambda seen, value: _murmur2(seen) if value == "murmur2" else _round_robin(seen),
}
