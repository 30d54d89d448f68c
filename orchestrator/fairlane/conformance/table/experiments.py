"""The table's yes-or-no experiments. None depends on how fast the host is."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat

from fairlane.clients.behaviours import Answer, Question
from fairlane.clients.java_terms import GROUP_PROTOCOL, IDEMPOTENCE
from fairlane.common.clock import ns
from fairlane.common.text import counted
from fairlane.conformance.audit import run_audited
from fairlane.conformance.broker_view import RequestLog
from fairlane.conformance.checker import Checker, Keys
from fairlane.conformance.effects import EFFECTS
from fairlane.conformance.observed import Probe, observe, through
from fairlane.conformance.table.tampering import DOOMED, CorruptingRelay, RefusingRelay
from fairlane.conformance.transactions import read_committed
from fairlane.kafka.reference import ReferenceProducer
from fairlane.protocol.messages import Follow, Produce
from fairlane.trials.context import TrialContext
from fairlane.trials.faults.audit import Audit
from fairlane.trials.faults.evidence import read_stamps
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.guard import run_guarded
from fairlane.trials.outcome import InvalidError, TrialError
from fairlane.trials.pipelines.paced import PipelineUnderFaults
from fairlane.trials.trial import ClientTrial
from fairlane.trials.workers.group import WorkerGroup

Seen = tuple[Answer, str]


@dataclass(frozen=True)
class Setup:
    scenario: Keys  # one that needs this broker
    logs_requests: bool = False


@dataclass(frozen=True)
class Experiment:
    setup: Setup
    run: Callable[[Checker], Seen]
    mostly_waits: bool = False  # so several libraries can run it side by side


_PATIENCE_S = 20
_TOKEN_LIFE_S, _EXPIRIES = 16, 3  # kafkajs logs in again at every request in a token's last 10 s
_LATENCY = {"kind": "latency", "rate": 100}
_SAFEST = {"acks": "all", IDEMPOTENCE: "true"}
_QUICK_GROUP = {"session.timeout.ms": "6000", "heartbeat.interval.ms": "500"}
_ZOMBIE = {
    "kind": "pipeline",
    "rate": 40,
    "consumers": 2,
    "partitions": 2,
    "partitioner": "round-robin",
    "work": {"sleep": "40ms"},  # one member alone falls behind, so the zombie wakes to a long poll
    "warmup": "1s",
    "transaction": {"every": "300ms", "timeout": "60s"},
    "consumer": _QUICK_GROUP,
    "faults": [{"at": "0.3s", "do": "pause-consumer"}],
}
_LEADER = {
    **_LATENCY,
    "duration": "5s",
    "partitions": 3,
    "partitioner": "round-robin",
    "topic": {"min.insync.replicas": 2},
    "faults": [{"at": "0.5s", "do": "kill-broker", "down": "4s"}],
    "broker": {
        "nodes": 3,
        "settings": {"broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 500},
    },
}
_EXPIRY = {
    **_LATENCY,
    "duration": f"{_EXPIRIES * (_TOKEN_LIFE_S + 1) + 1}s",
    "broker": {"login": "oauth", "token_life": f"{_TOKEN_LIFE_S}s"},
}


def _judged(checker: Checker, scenario: Keys, drive: Callable[[WorkerGroup], Seen]) -> Seen:
    with checker.context(scenario) as context:
        return _guarded(context, drive)


def _guarded(context: TrialContext, drive: Callable[[WorkerGroup], Seen]) -> Seen:
    if context.entry.skip:
        return "unsupported", context.entry.skip
    seen: list[Seen] = []
    outcome = run_guarded(context, lambda group: seen.append(drive(group)))
    return seen[0] if outcome.status == "ok" else ("unknown", outcome.reason)


def _yes_if(condition: object, text: str) -> Seen:
    return "yes" if condition else "no", text


def _aborted(checker: Checker) -> Seen:
    def drive(group: WorkerGroup) -> Seen:
        try:
            return "yes", read_committed("none", group)
        except InvalidError as error:
            return "no", str(error).partition(";")[0]

    # A map that rules the level out can still name the library's own setting for it.
    subject, asked = checker.subject, {"isolation.level": "read_committed"}
    own = subject.library.usage.read_committed
    settings = {"native": {"consumer": own}} if own else {"consumer": asked}
    return _judged(checker, {"kind": "consume", "partitions": 1, **settings}, drive)


def _zombie(checker: Checker) -> Seen:
    log = RequestLog(checker.run_context.folder.broker_log)

    def drive(group: WorkerGroup) -> Seen:
        trial = PipelineUnderFaults(group)
        trial.longest_catch_up_s = 0  # the audit waits for the rest, with the load ended
        figures = run_audited(trial)
        commits = [
            each for each in log.requests("TXN_OFFSET_COMMIT") if each["groupId"] in group.context.groups
        ]
        # A zombie that woke between two transactions would pass by luck.
        is_named = bool(commits) and all(each.get("generationId", -1) >= 0 for each in commits)
        twice, never = round(figures["duplicated"]), round(figures["lost"])
        text = f"{counted(twice, 'record')} came out twice and {never} never"
        text += f", and its offsets {'always name' if is_named else 'do not always name'} their generation"
        return _yes_if(is_named and not (twice or never), text)

    return _judged(checker, _ZOMBIE, drive)


def _leader(checker: Checker) -> Seen:
    def drive(group: WorkerGroup) -> Seen:
        figures = run_audited(FaultTrial(group))
        unsent = figures["failed_sends"] + figures["unknown_sends"]
        return _yes_if(
            not figures["lost"],
            f"{figures['lost']:.0f} acknowledged records were lost, and {unsent:.0f} were never acknowledged",
        )

    return _judged(checker, {**_LEADER, "producer": checker.subject.honoured("produce", _SAFEST)}, drive)


def _order(checker: Checker) -> Seen:
    def drive(relay: RefusingRelay, group: WorkerGroup) -> Seen:
        (producer,) = group.start("produce")
        producer.send(Produce(at_ns=time.monotonic_ns(), rate=400))
        group.wait(lambda: relay.refused >= 3, _PATIENCE_S)
        done = group.stop(producer, _PATIENCE_S, patience_s=_PATIENCE_S + 5)
        if not relay.refused:
            raise TrialError("it sent too few requests for one to be refused")
        audit = Audit(1, done.attempted)
        for found in read_stamps(group, {group.context.topics[0]: {0: 0}}):
            audit.store(found.partition, found.instances, found.sequences)
        late, unsent = audit.counts()["reordered"], done.attempted - done.acknowledged
        refusals = counted(relay.refused, "refused request")
        text = f"after {refusals}, {late} of {done.attempted} records were out of order"
        return _yes_if(not late, text + (f", and it gave {unsent} up" if unsent else ""))

    settings = checker.subject.honoured("produce", _SAFEST | {"linger.ms": "2"})
    with checker.context({**_LATENCY, "partitions": 1, "producer": settings}) as context:
        (topic,), cluster = context.topics, context.cluster
        with RefusingRelay(cluster.connection.bootstrap, topic, cluster.admin.topic_id(topic)) as relay:
            return _guarded(through(relay, context), partial(drive, relay))


def _corruption(checker: Checker) -> Seen:
    def drive(relay: CorruptingRelay, group: WorkerGroup) -> Seen:
        context, (consumer,) = group.context, group.start("consume")
        writer = ReferenceProducer(context.cluster, context.workload.prefill, linger_ms=0)

        def write(value: bytes) -> None:
            writer.send(context.topics[0], repeat((0, None, value), 1))
            writer.flush()

        write(b"sound")
        consumer.send(Follow(offsets={context.topics[0]: {0: 0}}))
        if not group.wait(lambda: consumer.messages, _PATIENCE_S):
            raise consumer.fault("did not read a sound record")
        write(DOOMED)
        try:
            if not group.wait(lambda: relay.corrupted, _PATIENCE_S):
                raise consumer.fault("did not fetch the second record")
            group.await_ticks_after(time.monotonic_ns() + ns(1.5))
        except TrialError as error:
            if not relay.corrupted:
                raise
            return "yes", str(error)
        is_taken = consumer.messages > 1
        return _yes_if(
            not is_taken, f"it {'handed over' if is_taken else 'held back'} a record with a changed byte"
        )

    settings = checker.subject.honoured("consume", {"check.crcs": "true", "fetch.max.wait.ms": "100"})
    with (
        checker.context({"kind": "consume", "partitions": 1, "consumer": settings}) as context,
        CorruptingRelay(context.cluster.connection.bootstrap) as relay,
    ):
        return _guarded(through(relay, context), partial(drive, relay))


def _expiry(checker: Checker) -> Seen:
    with checker.context({**_EXPIRY, "producer": checker.subject.honoured("produce", _SAFEST)}) as context:
        if context.entry.skip:
            return "unsupported", context.entry.skip
        outcome = ClientTrial(context).run_alone()
    if outcome.status == "ok":
        return "yes", f"every record arrived, through {_EXPIRIES} expiries"
    has_logged_in = len(outcome.evidence.workers) == len(context.kind.roles)
    return "no" if outcome.blame == "client" and has_logged_in else "unknown", outcome.reason


def _cooperative(checker: Checker) -> Seen:
    def drive(group: WorkerGroup) -> Seen:
        # The first generation takes partitions away, and the second gives them to the new member.
        generations = round(run_audited(FaultTrial(group))["rebalances"])
        return _yes_if(
            generations > 1, f"a new member took {counted(generations, 'generation')} to get its partitions"
        )

    settings = _QUICK_GROUP | {"partition.assignment.strategy": "cooperative-sticky"}
    group = {
        "consumers": 1,
        "commit": "sync",
        "partitioner": "round-robin",
        "consumer": settings,
        "warmup": "1s",
    }
    return _judged(checker, {**_LATENCY, **group, "faults": [{"at": "0.2s", "do": "add-consumer"}]}, drive)


def _observed(checker: Checker, probe: Probe, setting: str, value: str) -> Seen:
    if checker.subject.honoured(probe.role, probe.checked) != probe.checked:
        return "unsupported", f"it cannot honour {setting}={value}"
    with observe(checker, probe) as seen:
        if seen.outcome.status != "ok":
            return "unknown", seen.outcome.reason
        verdict = EFFECTS[setting](seen, value)
    assert verdict
    return _yes_if(*verdict)


def _new_protocol(checker: Checker) -> Seen:
    probe = Probe("consume", {"consumers": 1}, {GROUP_PROTOCOL: "consumer"})
    return _observed(checker, probe, GROUP_PROTOCOL, "consumer")


def _keys(checker: Checker) -> Seen:
    return _observed(checker, Probe("produce", {"keys": 1000, "rate": 500}, {}), "partitioner", "murmur2")


_ONE_NODE = Setup(_LATENCY, logs_requests=True)
# Those that share a broker stand together.
EXPERIMENTS: dict[Question, Experiment] = {
    "aborted": Experiment(_ONE_NODE, _aborted),
    "keys": Experiment(_ONE_NODE, _keys),
    "kip-848": Experiment(_ONE_NODE, _new_protocol),
    "corruption": Experiment(_ONE_NODE, _corruption, mostly_waits=True),
    "order": Experiment(_ONE_NODE, _order, mostly_waits=True),
    "cooperative": Experiment(_ONE_NODE, _cooperative, mostly_waits=True),
    "zombie": Experiment(_ONE_NODE, _zombie, mostly_waits=True),
    "expiry": Experiment(Setup(_EXPIRY), _expiry, mostly_waits=True),
    "leader": Experiment(Setup(_LEADER), _leader),
}
