"""Whether each mapped setting takes effect, by what the broker sees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from confluent_kafka import murmur2

from fairlane.conformance.broker_view import Batch, RequestLog, stored_batches
from fairlane.conformance.stand import Keys, Result, Stand
from fairlane.conformance.work import fill
from fairlane.engine.setting import Setting
from fairlane.engine.trial import run_trial
from fairlane.kafka.reference import read_last
from fairlane.model.study import Role
from fairlane.study.keys import SIDES

_ONE = {"partitions": 1, "rate": 1000}
_SIX = {"partitions": 6, "rate": 1000}
_PLAIN = {"compression.type": "none", "linger.ms": "200"}
_ROOMY = {"batch.size": "500000", "linger.ms": "100"}
# Each trial: its scenario, the settings that it checks, and those that only make their effect show.
_TRIALS: tuple[tuple[Role, Keys, dict[str, str], dict[str, str]], ...] = (
    ("produce", _ONE, {"acks": "all", "enable.idempotence": "true", "batch.size": "4096"}, _PLAIN),
    (
        "produce",
        _ONE,
        {"acks": "1", "enable.idempotence": "false", "batch.size": "65536", "compression.type": "none"},
        _PLAIN,
    ),
    ("produce", _ONE | {"rate": 200}, {"compression.type": "gzip", "linger.ms": "100"}, _ROOMY),
    ("produce", _ONE, {"compression.type": "snappy", "acks": "0"}, _ROOMY),
    ("produce", _SIX | {"partitioner": "murmur2", "keys": 1000}, {"compression.type": "lz4"}, _ROOMY),
    ("produce", _SIX | {"partitioner": "round-robin"}, {"compression.type": "zstd"}, _ROOMY),
    (
        "consume",
        {"duration": "0.1s"},
        {
            "fetch.max.wait.ms": "70",
            "fetch.min.bytes": "3",
            "fetch.max.bytes": "7000000",
            "max.partition.fetch.bytes": "300000",
            "isolation.level": "read_committed",
        },
        {},
    ),
)

Verdict = tuple[bool, str]  # whether it took effect, and what was seen


@dataclass
class _Seen:
    setting: Setting
    log: RequestLog
    given: dict[str, str]

    @cached_property
    def batches(self) -> list[Batch]:
        return stored_batches(self.setting.cluster.connection.bootstrap, self.setting.topics[0], 0)

    def in_requests(self, kind: str, wanted: object, read: Callable[[Any], list[object]]) -> Verdict:
        found = {str(value) for request in self.log.requests(kind) for value in read(request)}
        return found == {
            str(wanted)
        }, f"the request log shows {', '.join(sorted(found)) or 'no such request'}"

    def in_fetches(self, field: str, wanted: object) -> Verdict:
        return self.in_requests("FETCH", wanted, lambda request: [request.get(field)])


def _acks(seen: _Seen, value: str) -> Verdict:
    return seen.in_requests("PRODUCE", value, lambda request: [str(request["acks"]).replace("-1", "all")])


def _idempotence(seen: _Seen, value: str) -> Verdict:
    marked = sum(batch.is_idempotent for batch in seen.batches)
    wanted = len(seen.batches) if value == "true" else 0
    return marked == wanted, f"{marked} of {len(seen.batches)} stored batches have a producer id"


def _batch_size(seen: _Seen, value: str) -> Verdict:
    largest = max(batch.size for batch in seen.batches)
    least = int(value) / 2 if _PLAIN.items() <= seen.given.items() else 0  # nothing else makes batches fill
    return least < largest < 1.2 * int(value), f"the largest stored batch has {largest:,} bytes"


def _codec(seen: _Seen, value: str) -> Verdict:
    codecs = {batch.codec for batch in seen.batches}
    # Some libraries leave a batch as it is where compression would not shrink it.
    return codecs - {"none"} == {value} - {"none"}, f"stored batches have {', '.join(sorted(codecs))}"


def _linger(seen: _Seen, value: str) -> Verdict:
    expected = int(value) / 1000 * (seen.setting.workload.rate or 0)
    usual = median(batch.records for batch in seen.batches)
    return (
        expected / 2 <= usual <= expected * 2,
        f"a batch holds {usual:g} records, and {expected:g} fall due meanwhile",
    )


def _partition_fetch_bytes(seen: _Seen, value: str) -> Verdict:
    def sizes(request: Any) -> list[object]:
        return [each["partitionMaxBytes"] for topic in request["topics"] for each in topic["partitions"]]

    return seen.in_requests("FETCH", value, sizes)


def _round_robin(seen: _Seen) -> Verdict:
    counts = seen.setting.end_offsets()[seen.setting.topics[0]].values()
    return max(counts) - min(counts) <= 1, f"partitions hold {min(counts)} to {max(counts)} records"


def _murmur2(seen: _Seen) -> Verdict:
    ((topic, ends),) = seen.setting.end_offsets().items()
    placed = [
        murmur2(record.key or b"", len(ends)) == partition
        for partition, end in ends.items()
        for record in read_last(seen.setting.cluster.connection, {topic: {partition: end}}, 50)
    ]
    return all(placed), f"{sum(placed)} of {len(placed)} keys are where Java would put them"


_EFFECTS: dict[str, Callable[[_Seen, str], Verdict]] = {
    "acks": _acks,
    "enable.idempotence": _idempotence,
    "batch.size": _batch_size,
    "compression.type": _codec,
    "linger.ms": _linger,
    "fetch.max.wait.ms": lambda seen, value: seen.in_fetches("maxWaitMs", value),
    "fetch.min.bytes": lambda seen, value: seen.in_fetches("minBytes", value),
    "fetch.max.bytes": lambda seen, value: seen.in_fetches("maxBytes", value),
    "max.partition.fetch.bytes": _partition_fetch_bytes,
    "isolation.level": lambda seen, value: seen.in_fetches("isolationLevel", int(value == "read_committed")),
    "partitioner": lambda seen, value: _murmur2(seen) if value == "murmur2" else _round_robin(seen),
}


def run(stand: Stand) -> Iterator[Result]:
    for role, scenario, checked, helping in _TRIALS:
        if role in stand.roles:
            yield from _check_trial(stand, role, dict(scenario), checked, helping)


def _check_trial(
    stand: Stand, role: Role, scenario: dict[str, Any], checked: dict[str, str], helping: dict[str, str]
) -> Iterator[Result]:
    subject = stand.subject
    given, honoured = subject.honoured(role, helping | checked), subject.honoured(role, checked)
    if partitioner := scenario.pop("partitioner", None):
        checked = checked | {"partitioner": partitioner}
        if partitioner != "murmur2" or subject.library.settings.has_murmur2(subject.version):
            scenario["partitioner"] = honoured["partitioner"] = partitioner
    for name in sorted(checked.keys() - honoured.keys()):
        yield Result(f"{name}={checked[name]}", "skipped", "its settings map cannot honour this")
    if not honoured:
        return
    with stand.setting({"kind": role, "payload": "text", SIDES[role]: given, **scenario}) as setting:
        filled, log = fill(setting), RequestLog(stand.broker_log)
        outcome, seen = run_trial(setting, filled, None), _Seen(setting, log, given)
        for name, value in honoured.items():
            if outcome["status"] != "ok":
                yield Result(f"{name}={value}", "failed", outcome["reason"])
            else:
                yield _judge(name, value, _EFFECTS[name](seen, value), outcome["workers"][0].common.get(name))


def _judge(name: str, value: str, verdict: Verdict, reported: str | None) -> Result:
    took_effect, text = verdict
    if not took_effect:
        fix = "pass it on to the library, or mend its rule in library.yaml"
        return Result(f"{name}={value}", "failed", f"it took no effect: {text}; {fix}")
    if reported not in (None, value):
        return Result(f"{name}={value}", "failed", f"{text}, but `effective` in `hello` says {reported}")
    return Result(f"{name}={value}", "passed", text)
