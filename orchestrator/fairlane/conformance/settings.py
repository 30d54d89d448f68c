"""Whether each mapped setting takes effect, and whether each reported one is true."""

from collections.abc import Iterator
from dataclasses import replace

from fairlane.clients.java_terms import BATCH_COUNTS, IN_FLIGHT, IN_FLIGHT_PER_PARTITION
from fairlane.conformance.checker import Checker, Result
from fairlane.conformance.effects import EFFECTS, GZIP_LEVEL, PLAIN
from fairlane.conformance.observed import Probe, Seen, observe, through
from fairlane.conformance.relay import CONSUMER_GROUP_HEARTBEAT, JOIN_GROUP, Relay
from fairlane.protocol.messages import Join
from fairlane.trials.guard import run_guarded
from fairlane.trials.workers.group import WorkerGroup

_ONE = {"partitions": 1, "rate": 1000}
_SIX = {"partitions": 6, "rate": 1000}
_ROOMY = {"batch.size": "500000", "linger.ms": "100"}
_BUFFERS = {"send.buffer.bytes": "98304", "receive.buffer.bytes": "90112"}
_JOIN_S = 2
_NEW_GROUP = {"group.protocol": "consumer"}
_GROUP = Probe(
    "consume",
    {"duration": "0.1s", "groups": 1},
    {},
    _NEW_GROUP | {"fetch.max.wait.ms": "50"},
    reported=("group.protocol", "isolation.level"),
)
PROBES = (
    Probe(
        "produce",
        _ONE | {"match": True},
        {"acks": "all", "enable.idempotence": "true", "batch.size": "4096"},
        PLAIN,
        reported=(IN_FLIGHT_PER_PARTITION,),
        stalls=True,
    ),
    Probe(
        "produce",
        _ONE,
        {"acks": "1", "enable.idempotence": "false", "batch.size": "65536", "compression.type": "none"},
        PLAIN | {IN_FLIGHT: "2"},
        reported=(IN_FLIGHT_PER_PARTITION,),
        stalls=True,
    ),
    Probe(
        "produce",
        _ONE | {"rate": 400},
        {"compression.type": "gzip", "linger.ms": "100"},
        _ROOMY,
        reported=("acks", "enable.idempotence", GZIP_LEVEL),
    ),
    Probe(
        "produce",
        _ONE | {"match": True},
        {},
        {"compression.type": "gzip", GZIP_LEVEL: "1", "batch.size": "4096", "linger.ms": "200"},
        reported=(BATCH_COUNTS, GZIP_LEVEL),
        stalls=True,
    ),
    Probe(
        "produce",
        _SIX | {"partitioner": "round-robin"},
        {},
        PLAIN | _BUFFERS | {"max.request.size": "65536", "batch.size": "32768"},
        reported=("max.request.size", *_BUFFERS),
        stalls=True,
    ),
    Probe("produce", _ONE, {"compression.type": "snappy", "acks": "0"}, _ROOMY),
    Probe("produce", _SIX | {"partitioner": "murmur2", "keys": 1000}, {"compression.type": "lz4"}, _ROOMY),
    Probe("produce", _SIX | {"partitioner": "round-robin"}, {"compression.type": "zstd"}, _ROOMY),
    Probe(
        "consume",
        {"duration": "0.1s"},
        {
            "fetch.max.wait.ms": "70",
            "fetch.min.bytes": "3",
            "fetch.max.bytes": "7000000",
            "max.partition.fetch.bytes": "300000",
            "isolation.level": "read_committed",
        },
        _BUFFERS,
        reported=tuple(_BUFFERS),
    ),
)


def run(checker: Checker) -> Iterator[Result]:
    for probe in PROBES:
        if probe.role in checker.roles:
            yield from check_probe(checker, probe)
    if "consume" in checker.roles and "groups" in checker.subject.library.features:
        yield from check_probe(checker, _GROUP)
        if checker.subject.honoured("consume", _NEW_GROUP):
            yield _check_fallback(checker)


def check_probe(checker: Checker, probe: Probe) -> Iterator[Result]:
    subject, scenario, checked = checker.subject, dict(probe.scenario), probe.checked
    honoured = subject.honoured(probe.role, checked)
    if checked and (partitioner := scenario.pop("partitioner", None)):
        checked = checked | {"partitioner": partitioner}
        if partitioner != "murmur2" or subject.library.settings.has_murmur2(subject.version):
            scenario["partitioner"] = honoured["partitioner"] = partitioner
    for name in sorted(checked.keys() - honoured.keys()):
        yield Result(f"{name}={checked[name]}", "skipped", "its settings map cannot honour this")
    if not honoured and not probe.reported:
        return
    with observe(checker, replace(probe, scenario=scenario)) as seen:
        if seen.outcome.status != "ok":
            for check in [f"{name}={value}" for name, value in honoured.items()] or probe.reported:
                yield Result(check, "failed", seen.outcome.reason)
            return
        for name, value in honoured.items():
            yield from _took_effect(seen, name, value)
        for name in probe.reported:
            yield from _is_true(seen, name)


def _took_effect(seen: Seen, name: str, value: str) -> Iterator[Result]:
    if verdict := EFFECTS[name](seen, value):
        (holds, text), check, reported = verdict, f"{name}={value}", seen.reported.get(name, value)
        if not holds:
            fix = "pass it on to the library, or fix its rule in library.yaml"
            yield Result(check, "failed", f"it took no effect: {text}; {fix}")
        elif reported != value:
            yield Result(check, "failed", f"{text}, but `effective` in `hello` says {reported}")
        else:
            yield Result(check, "passed", text)


def _is_true(seen: Seen, name: str) -> Iterator[Result]:
    """Of a setting that the library was not given, only what it reports is checked."""
    value = seen.reported.get(name)
    if name in seen.given and value != "unlimited":
        yield from _took_effect(seen, name, seen.given[name])
    elif value and (verdict := EFFECTS[name](seen, value)):
        (holds, text), check = verdict, f"reported {name}: {value}"
        if holds:
            yield Result(check, "passed", text)
        else:
            fix = "fix `effective` in `hello`, or the setting's rule in library.yaml"
            yield Result(check, "failed", f"it is not in force: {text}; {fix}")


def _check_fallback(checker: Checker) -> Result:
    """A library may fail, or never join. It must not join by the classic protocol."""
    check = "group.protocol=consumer on an old broker"

    def join(group: WorkerGroup) -> None:
        (consumer,) = group.start("consume")
        consumer.send(Join())
        group.wait(lambda: consumer.counts.assigned, _JOIN_S)

    with (
        checker.context({"kind": "consume", "groups": 1, "consumer": _NEW_GROUP}) as context,
        Relay(context.cluster.connection.bootstrap, hidden=CONSUMER_GROUP_HEARTBEAT) as relay,
    ):
        outcome = run_guarded(through(relay, context), join)
    if not outcome.evidence.workers:
        return Result(check, "failed", outcome.reason)
    if outcome.status == "ok" and JOIN_GROUP in relay.traffic.largest:
        return Result(check, "failed", "it fell back to the classic protocol; make the harness fail instead")
    return Result(check, "passed", "it does not go on by the classic protocol")
