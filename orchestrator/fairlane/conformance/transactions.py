"""Whether a consumer that is matched on `read_committed` leaves out the records of aborted transactions."""

import time
from collections.abc import Iterator
from functools import partial

from confluent_kafka import KafkaException, Producer

from fairlane.conformance.checker import Checker, Result
from fairlane.kafka.admin import quiet_connection
from fairlane.kafka.errors import BrokerLostError
from fairlane.protocol.messages import Follow
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import InvalidError
from fairlane.trials.workers.group import WorkerGroup

_READ_COMMITTED = {"isolation.level": "read_committed"}
_RECORDS = 20  # in each transaction
# Each transaction's value size, and whether it commits. The sizes tell which records a consumer counted.
_TRANSACTIONS = ((100, True), (1000, False), (100, True), (1000, False), (100, True))
_PATIENCE_S = 30


def run(checker: Checker) -> Iterator[Result]:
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
        yield checker.check(check, scenario, partial(_read_committed, codec))


def _read_committed(codec: str, group: WorkerGroup) -> str:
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
