"""Topics that last as long as their trials, within an existing cluster's `max_total_bytes`.

A study is checked by its plan. Retries, follow-up trials, the cluster's own replicas and the speed of
what runs unpaced show only here, where every topic's records are counted in the journal.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from math import ceil
from statistics import fmean

from fairlane.common.errors import HostError, InputError
from fairlane.common.sizes import GIB, MIB, format_size
from fairlane.kafka.admin import total_of
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.external import run_prefix
from fairlane.model.kinds import kind_of
from fairlane.model.study import Broker
from fairlane.model.workload import Workload
from fairlane.study.traffic import CappedTraffic
from fairlane.trials.pool import make_pool
from fairlane.trials.run_context import RunContext


def output_of(topic: str) -> str:
    """Where a pipeline sends its records."""
    return f"{topic}-out"


@contextmanager
def fresh_topics(
    run_context: RunContext,
    cluster: Cluster,
    workload: Workload,
    clients: int = 1,
    *,
    among: int = 0,
    is_first: bool = True,
) -> Iterator[tuple[str, ...]]:
    """The workload's topics, for each of so many clients, `among` so many that share the storage.

    `is_first` is False beside other topics that are in use.
    """
    stem = run_prefix(cluster.spec, run_context.run_id) + secrets.token_hex(4)
    topics = tuple(f"{stem}-{number}" for number in range(workload.topics * clients))
    made = topics + (tuple(map(output_of, topics)) if kind_of(workload).has_output else ())
    run_context.journal.write("topic", name=",".join(made))
    if is_first:
        cluster.settle()
    settings = topic_settings(workload, cluster.spec, max(clients, among))
    cluster.admin.create(made, workload.partitions, workload.replication, settings)
    with within_cap(run_context, cluster, workload, topics):
        yield topics
    # After an exception the broker goes as a whole, or the journal tells what to delete.
    try:
        with suppress(BrokerLostError):  # the next trial finds that out
            cluster.delete(made)
    except RefusedError as error:
        raise HostError(
            f"Cannot delete {', '.join(topics)}: {error}\nEvery trial would leave a topic behind. "
            "Allow the deletion, then use `fairlane resume`."
        ) from error


@contextmanager
def within_cap(
    run_context: RunContext, cluster: Cluster, workload: Workload, topics: Sequence[str]
) -> Iterator[None]:
    """Around the use of new, empty topics. The most that they can get is booked first, in case of a crash."""
    if not (external := cluster.spec.external):
        yield
        return
    journal, booking = run_context.journal, secrets.token_hex(6)
    traffic = CappedTraffic(workload, external, _mean_size(workload), cluster.admin.replicas(topics[0]))
    most, moved = ceil(traffic.prefill or traffic.trial), journal.moved_bytes()
    if moved + most > (cap := external.max_total_bytes * run_context.cap_share):
        whose = "this shard's share of " if run_context.cap_share < 1 else ""
        raise InputError(
            f"The run has moved {format_size(moved)} on the existing cluster. The next trial, with a "
            f"replication of {traffic.replicas}, can move {format_size(most)} more, and so pass "
            f"{whose}broker.external.max_total_bytes, {format_size(cap)}. Finished trials are kept. "
            "For more, run anew with a higher cap."
        )
    journal.write("load", name=booking, moved_bytes=most)
    yield
    with suppress(BrokerLostError):  # the booking then stands
        records = total_of(cluster.admin.end_offsets(topics, workload.partitions))
        journal.write("load", name=booking, moved_bytes=ceil(traffic.of_records(records)))


def _mean_size(workload: Workload) -> float:
    """As the study was checked with."""
    payload, keys, headers = workload.payload, workload.keys, workload.headers
    if not payload.file:
        return payload.mean_size + headers.bytes
    pool = make_pool(payload, keys, headers)
    return (pool.mean_size if keys and keys.field else fmean(map(len, pool.values))) + headers.bytes


# Broker-side limits are no part of a comparison of clients, so they are set out of the way.
_MAX_BATCH_BYTES = 100 * MIB
_FOREVER_MS = 2**63 - 1


def topic_settings(workload: Workload, broker: Broker, clients: int = 1) -> dict[str, str]:
    if broker.external:  # its own limits hold, and hosted clusters refuse most of these
        return workload.topic_settings
    settings = {
        "file.delete.delay.ms": 0,
        # A step of the wall clock must neither expire records nor have them refused.
        "retention.ms": -1,
        "message.timestamp.after.max.ms": _FOREVER_MS,
    }
    if "message.max.bytes" not in broker.settings:
        settings["max.message.bytes"] = _MAX_BATCH_BYTES
    if kind_of(workload).is_audited and workload.producer_rate:  # the audit needs every record
        settings["retention.bytes"] = -1
    elif not kind_of(workload).is_prefilled:
        # A partition holds up to retention plus a segment, plus what arrives between two retention checks.
        share = broker.room_for(workload, clients)
        settings["retention.bytes"] = share // 4
        settings["segment.bytes"] = min(GIB, max(share // 8, 2 * (MIB + workload.payload.size)))
    return {name: str(value) for name, value in settings.items()} | workload.topic_settings
