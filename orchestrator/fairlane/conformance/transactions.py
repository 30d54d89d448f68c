"""Whether a consumer leaves out aborted records, and a producer's and a pipeline's transactions are whole."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

from confluent_kafka import KafkaException, Producer

from fairlane.conformance.audit import run_audited
from fairlane.conformance.checker import Checker, Result
from fairlane.kafka.admin import quiet_connection
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.reference import read_to_end
from fairlane.protocol.messages import Follow, Produce
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import InvalidError
from fairlane.trials.pipelines.paced import PacedPipeline
from fairlane.trials.verify import checks
from fairlane.trials.workers.group import WorkerGroup

_READ_COMMITTED = {"isolation.level": "read_committed"}
_RECORDS = 20  # in each transaction
# Each transaction's value size, and whether it commits. The sizes tell which records a consumer counted.
_TRANSACTIONS = ((100, True), (1000, False), (100, True), (1000, False), (100, True))
_PATIENCE_S = 30
_RATE, _ENOUGH, _ABORTED_EVERY = 1000, 8 * _RECORDS, 4
_WHOLE = {"records": _RECORDS, "every": "10s", "abort": "25%"}
_PIPELINE = {"kind": "pipeline", "rate": 100, "stamp": "header", "partitions": 2, "duration": "1s"}


def run(checker: Checker) -> Iterator[Result]:
    yield from _of_consumer(checker)
    features = checker.subject.library.features
    if "transactions" in features and "produce" in checker.roles:
        scenario = {"kind": "produce", "partitions": 1, "transaction": _WHOLE}
        yield checker.check("transactions", scenario, _commit_whole)
    if "pipeline" in features:
        yield check_pipeline(checker, has_transactions=False)
    if {"pipeline", "transactions"} <= set(features):
        yield check_pipeline(checker, has_transactions=True)


def check_pipeline(checker: Checker, *, has_transactions: bool) -> Result:
    if not has_transactions:
        return checker.check("pipeline", _PIPELINE, _pass_on)
    scenario = {**_PIPELINE, "transaction": {**_WHOLE, "every": "200ms"}}
    return checker.check("pipeline in transactions", scenario, _pass_on)


def _commit_whole(group: WorkerGroup) -> str:
    context, (producer,) = group.context, group.start("produce")
    producer.send(Produce(at_ns=time.monotonic_ns(), rate=_RATE))
    group.wait(lambda: producer.counts.failed or producer.messages >= _ENOUGH, _PATIENCE_S)
    checks.check_sends(done := group.stop(producer))
    checks.check_transactions_ended(group.listen_for, context)
    committed, written = (_sizes(context, with_aborted=each) for each in (False, True))
    if sum(committed) != done.acknowledged or set(committed[:-1]) != {_RECORDS}:
        raise InvalidError(
            f"it reported {done.acknowledged} records in transactions of {_RECORDS}, and the topic has "
            f"committed ones of {', '.join(map(str, committed))}; commit each transaction whole, and once"
        )
    if (aborted := len(written) - len(committed)) != len(committed) // _ABORTED_EVERY:
        raise InvalidError(
            f"it aborted {aborted} of {len(committed)} transactions, and not one in {_ABORTED_EVERY}"
        )
    return f"{len(committed)} are committed whole, {aborted} of them after an abort"


def _sizes(context: TrialContext, *, with_aborted: bool) -> list[int]:
    """Of the partition's transactions. The marker after each takes an offset."""
    found = read_to_end(context.cluster.connection, {context.topics[0]: {0: 0}}, with_aborted=with_aborted)
    offsets = [message.offset() or 0 for messages in found for message in messages]
    return list(Counter(offset - index for index, offset in enumerate(offsets)).values())


def _pass_on(group: WorkerGroup) -> str:
    figures = run_audited(PacedPipeline(group))
    if group.context.workload.transaction and "commit_p99_ms" not in figures:
        raise InvalidError("its `done` has no histogram `commit`")
    return "each record reaches the output once, with its headers"


def _of_consumer(checker: Checker) -> Iterator[Result]:
    for codec in ("none", "gzip") if "consume" in checker.roles else ():
        check = "aborted transactions" if codec == "none" else f"aborted transactions, {codec}"
        if not checker.subject.honoured("consume", _READ_COMMITTED):
            yield Result(check, "skipped", "its settings map cannot honour isolation.level=read_committed")
            continue
        settings = _READ_COMMITTED | checker.subject.honoured("consume", {"fetch.max.wait.ms": "50"})
        scenario = {
            "kind": "consume",
            "partitions": 1,
            "consumer": settings,
            "prefill.compression.type": codec,
        }
        yield checker.check(check, scenario, partial(read_committed, codec))


def read_committed(codec: str, group: WorkerGroup) -> str:
    _write_transactions(group.context, codec)
    sizes = [size for size, commits in _TRANSACTIONS if commits]
    records, size = _RECORDS * len(sizes), _RECORDS * sum(sizes)
    (consumer,) = group.start("consume")
    consumer.send(Follow(offsets={group.context.topics[0]: {0: 0}}))
    group.wait(lambda: consumer.counts.received >= records, _PATIENCE_S)
    group.await_ticks_after(time.monotonic_ns())
    if (consumer.counts.received, consumer.counts.bytes) != (records, size):
        raise InvalidError(
            f"{records} records with {size:,} bytes were committed, and it received "
            f"{consumer.counts.received} with {consumer.counts.bytes:,}; if the library cannot leave out "
            "aborted records, give isolation.level the rule `{fixed: read_uncommitted}`"
        )
    return f"it receives the {records} committed records, and no aborted one"


def _write_transactions(context: TrialContext, codec: str) -> None:
    (topic,) = context.topics
    settings = {"transactional.id": topic, "compression.type": codec, "linger.ms": 100}
    producer = Producer(quiet_connection(context.cluster.connection) | settings)
    try:
        producer.init_transactions(_PATIENCE_S)
        producer.list_topics(topic, _PATIENCE_S)
        for size, commits in _TRANSACTIONS:
            producer.begin_transaction()
            for _ in range(_RECORDS):
                producer.produce(topic, b"x" * size, partition=0)
            producer.flush(_PATIENCE_S)  # an abort would drop what is still queued
            end = producer.commit_transaction if commits else producer.abort_transaction
            end(_PATIENCE_S)
    except KafkaException as error:
        raise BrokerLostError(f"the broker took no transactions: {error.args[0].str()}") from error
