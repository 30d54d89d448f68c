"""A scenario's workload, and the checks that span several of its keys."""

from math import ceil
from pathlib import Path

from fairlane.common.sizes import MIB, format_size
from fairlane.model.kinds import KINDS, Kind, kind_of
from fairlane.model.study import Broker
from fairlane.model.workload import (
    STAMP_BYTES,
    Backlog,
    Headers,
    Keys,
    KindName,
    Payload,
    Prefill,
    SizeSpread,
    Transaction,
    Warmup,
    Work,
    Workload,
)
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.brokers import check_cluster_takes, read_network
from fairlane.study.expand.host_fit import fitted, per_core
from fairlane.study.expand.payload_file import SizedPayload, describe_keys, describe_payload_file
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.fitting import PerInstance, Scaled
from fairlane.study.syntax.keys import ONE_EACH, PayloadFile
from fairlane.study.syntax.layers import Key
from fairlane.study.validate.relevance import has_transactions, why_unmeasured
from fairlane.study.validate.transactions import check_transactions

RECORD_EXTRA = 160  # a batch's header, and a record's framing, key and stamp
_WORKLOAD = Workload(kind="produce")
_FILLED_SHARE = 0.9
_USUAL_PIPELINE_BACKLOG = 300_000
_PREFILL_RECORDS_A_CORE = 2**20
RECORD_FRAMING = 12  # about what the log adds to each record of a batch
POOL_ENTRY_EXTRA = 24  # an entry's key and its two lengths


def read_workload(
    variant: Variant, name: KindName, broker: Broker, context: Context, *, has_committer: bool = False
) -> Workload:
    """`has_committer`: one of its clients has a `commit` of its own."""
    kind, sized = KINDS[name], _payload(variant, context)
    match = variant.get("match", "guarantees")
    instances = int(per_core(variant, "instances", _WORKLOAD.instances, context))
    one_each = variant.get("topics", None) == ONE_EACH
    rate = (
        per_core(variant, "rate", 0, context) or None
        if kind.takes("rate") and not kind.measures_consumer
        else None
    )
    scaled_rate = asked if rate and isinstance(asked := variant.get("rate", None), Scaled) else None
    messages = _messages(variant) if kind.takes("messages") else None
    groups = _groups(variant, has_committer) if kind.takes("groups") else int(kind.has_output)
    workload = Workload(
        kind=name,
        payload=sized.payload,
        keys=_keys(variant, sized.payload, context),
        topics=instances if one_each else int(per_core(variant, "topics", _WORKLOAD.topics, context)),
        partitions=_partitions(variant, instances),
        topic_settings=variant.section("topic"),
        instances=instances,
        partitioner=variant.get("partitioner", "round-robin" if match == "true" else "library"),
        rate=rate,
        wanted_rate=scaled_rate.want if scaled_rate else None,
        capacity_share=scaled_rate.capacity_share if scaled_rate else None,
        stamp=variant.get("stamp", "header" if sized.payload.source == "file" else "prefix"),
        warmup=variant.get("warmup", Warmup()),
        duration_s=messages / rate if messages and rate else variant.get("duration", _WORKLOAD.duration_s),
        prefill=_prefill(variant, kind, instances, broker, context),
        match=match == "true",
        match_guarantees=match == "guarantees",
        replication=variant.get("replication", broker.usual_replication),
        groups=groups,
        consumers=variant.get("consumers", 1) if groups else 1,
        commit="sync" if kind.has_output else variant.get("commit", "none") if groups else "none",
        messages=None if rate else messages,
        goal=None if why_unmeasured("goal", variant) else variant.get("goal", None),
        limit={
            name: bound
            for name, bound in variant.section("limit").items()
            if not why_unmeasured(f"limit.{name}", variant)
        },
        reuse=variant.get("reuse", _WORKLOAD.reuse),
        hold_s=variant.get("hold", _WORKLOAD.hold_s),
        network=read_network(variant, broker),
        headers=_headers(variant),
        work=variant.get("work", Work()) if kind.takes("work") else Work(),
        outstanding=variant.get("outstanding", 0) if kind.takes("outstanding") else 0,
        drain=_backlog(variant, kind, rate, context),
        faults=variant.get("faults", ()) if kind.takes("faults") else (),
        static_members=bool(variant.get("faults", ())) and variant.get("static_members", False),
        transaction=_transaction(variant) if kind.takes("transaction") else None,
    )
    if kind.is_prefilled and messages:
        prefill = workload.prefill.model_copy(update={"size": ceil(messages * context.mean_size(workload))})
        workload = workload.model_copy(update={"prefill": prefill})
    elif kind.is_prefilled and variant.get("prefill.size", None) is None and context.host:
        size = _usual_prefill(workload, broker, sized, context.host.cores)
        workload = workload.model_copy(update={"prefill": workload.prefill.model_copy(update={"size": size})})
    _check_spread(variant, workload)
    _check_groups(variant, workload)
    check_transactions(variant, workload)
    _check_pool(variant, workload, sized)
    _check_broker_takes_message(variant, workload)
    check_cluster_takes(variant, workload, broker)
    if kind.needs_rate or (kind.has_output and rate):
        _check_rate(variant, workload)
    _check_stamp(variant, workload, sized)
    if kind.is_prefilled:
        _check_prefill(variant, workload, broker, sized)
    if workload.duration_s > limits.LONGEST_S:
        variant.blame(("messages",), "would take over 24 hours at this rate; lower it")
    return workload


def largest_record(workload: Workload) -> int:
    return workload.payload.size + workload.headers.bytes + RECORD_EXTRA


def busiest_share(workload: Workload) -> float:
    """The most of a topic's records that one partition is likely to get."""
    if not (workload.keys and workload.keys_choose_partitions):
        return 1 / workload.partitions
    is_spread = workload.keys.distribution == "uniform" and workload.keys.count >= 100 * workload.partitions
    return min(1, 1.5 / workload.partitions) if is_spread else 1


def _messages(variant: Variant) -> int | None:
    """Of `messages` and `duration`, the later layer's counts."""
    count, duration = Key("messages"), Key("duration")
    if not (variant.value("messages") and variant.value("duration")):
        return variant.get("messages", None)
    if count in variant.outline.layer and duration in variant.outline.layer:
        variant.blame(("messages",), "stands in place of duration; remove one of them")
    order = list(variant.layer)
    return variant.get("messages", None) if order.index(count) > order.index(duration) else None


def _groups(variant: Variant, has_committer: bool) -> int:
    is_implied = has_committer or variant.value("consumers") or variant.get("commit", "none") != "none"
    return int(variant.get("groups", 1 if is_implied else 0))


def _payload(variant: Variant, context: Context) -> SizedPayload:
    source = variant.get("payload", "random")
    size = variant.get("message_size", _WORKLOAD.payload.size)
    if isinstance(source, PayloadFile) and (value := variant.value("payload")):
        with context.mistakes.at(value.place, "payload.file"):
            if source.path not in context.payload_files:
                context.payload_files[source.path] = describe_payload_file(
                    context.path(source.path, value.place)
                )
            return context.payload_files[source.path]
        source = "random"
    spread = size if isinstance(size, SizeSpread) else None
    payload = Payload(source=source, size=max(spread.sizes) if spread else size, spread=spread)
    return SizedPayload(payload, min(payload.sizes), payload.mean_size)


def _partitions(variant: Variant, instances: int) -> int:
    partitions: int | PerInstance = variant.get("partitions", _WORKLOAD.partitions)
    if isinstance(partitions, int):
        return partitions
    if partitions.total % instances:
        text = f"{partitions.total} does not divide among {instances} instances; give a multiple"
        variant.blame(("partitions", "instances"), text)
    return partitions.each(instances)


def _keys(variant: Variant, payload: Payload, context: Context) -> Keys | None:
    if variant.value("keys.field"):
        return _keys_of_sample(variant, payload, context)
    if count := variant.get("keys.count", None):
        return Keys(count=count, distribution=variant.get("keys.distribution", "uniform"))
    if variant.value("keys.distribution"):
        variant.blame(("keys.distribution", "keys.count"), "needs keys.count; add it, like {count: 1000}")
    return None


def _keys_of_sample(variant: Variant, payload: Payload, context: Context) -> Keys | None:
    value, field = variant.value("keys.field"), variant.get("keys.field", None)
    if others := [path for path in ("keys.count", "keys.distribution") if variant.value(path)]:
        variant.blame(("keys.field",), f"takes the sample's own keys; remove {others[0]}, or set it to null")
    elif not isinstance(variant.get("payload", None), PayloadFile):
        variant.blame(("keys.field", "payload"), "needs a JSON sample; add `payload: {file: events.jsonl}`")
    elif value and field and payload.file:
        with context.mistakes.at(value.place, "keys.field"):
            if (payload.file, field) not in context.sample_keys:
                context.sample_keys[payload.file, field] = describe_keys(Path(payload.file), field)
            return context.sample_keys[payload.file, field].keys
    return None


def _headers(variant: Variant) -> Headers:
    fixed = variant.section("headers")
    count, size = fixed.pop("count", 0), fixed.pop("size", 0)
    if count and not variant.value("headers.size"):
        variant.blame(("headers.count",), "needs headers.size; add it, like {count: 5, size: 90}")
    if size and not variant.value("headers.count"):
        variant.blame(("headers.size",), "needs headers.count; add it, like {count: 5, size: 90}")
    if count + len(fixed) > limits.HEADERS:
        paths = tuple(f"headers.{name}" for name in fixed)
        variant.blame(paths, f"a record can have {limits.HEADERS} headers; use fewer")
    return Headers(fixed=tuple(fixed.items()), count=count, size=size if count else 0)


def _transaction(variant: Variant) -> Transaction | None:
    if not has_transactions(variant):
        return None
    usual = Transaction()
    return Transaction(
        records=variant.get("transaction.records", None),
        every_s=variant.get("transaction.every", None),
        abort=variant.get("transaction.abort", usual.abort),
        timeout_s=variant.get("transaction.timeout", usual.timeout_s),
    )


def _backlog(variant: Variant, kind: type[Kind], rate: float | None, context: Context) -> Backlog | None:
    if rate or not kind.takes("backlog"):
        return None
    if kind.has_output:
        return Backlog(backlog=variant.get("backlog", _USUAL_PIPELINE_BACKLOG), rate=0)
    for path, example in (("backlog", "100k"), ("rate", "1k")):
        if not variant.value(path):
            variant.blame((path,), f"a drain scenario needs a {path}; add one, like `{path}: {example}`")
    if isinstance(asked := variant.get("rate", None), Scaled) and asked.capacity_share:
        variant.blame(("rate",), "a drain takes no share of capacity; give a fixed rate")
    return Backlog(backlog=variant.get("backlog", 1), rate=per_core(variant, "rate", 1, context))


def _prefill(variant: Variant, kind: type[Kind], instances: int, broker: Broker, context: Context) -> Prefill:
    usual = _WORKLOAD.prefill
    if not kind.measures_consumer:
        return usual
    batch_size = variant.get("prefill.batch.size", variant.get("producer.batch.size", usual.batch_size))
    return Prefill(
        size=fitted(variant, "prefill.size", usual.size, context, broker.storage_size)
        if kind.is_prefilled
        else usual.size,
        batch_size=max(1, batch_size.each(instances) if isinstance(batch_size, PerInstance) else batch_size),
        codec=variant.get("prefill.compression.type", variant.get("producer.compression.type", usual.codec)),
    )


def _usual_prefill(workload: Workload, broker: Broker, sized: SizedPayload, cores: int) -> int:
    """A larger host reads faster, and a short pass would favour the client that starts quickest."""
    least = _WORKLOAD.prefill.size
    wanted = cores * min(least, _PREFILL_RECORDS_A_CORE * sized.mean)
    room = (
        0
        if broker.external
        else _FILLED_SHARE * broker.storage_size / _stored_a_byte(workload, broker, sized)
    )
    return max(least, int(min(wanted, room)) // MIB * MIB)


def _stored_a_byte(workload: Workload, broker: Broker, sized: SizedPayload) -> float:
    """The storage that a byte of prefill needs, as if every node held as many replicas as the fullest."""
    replicas = ceil(workload.partitions * (workload.replication or 1) / broker.nodes) * broker.nodes
    copies = max(replicas / workload.partitions, busiest_share(workload) * broker.nodes)
    return copies * max(1 / _FILLED_SHARE, 1 + RECORD_FRAMING / sized.mean)


def _check_spread(variant: Variant, workload: Workload) -> None:
    total = workload.topics * workload.partitions
    if total > limits.PARTITIONS:
        variant.blame(
            ("partitions", "topics"),
            f"{total:,} partitions over all topics pass the limit of {limits.PARTITIONS:,}; use fewer",
        )
    if kind_of(workload).is_prefilled and workload.instances > total:
        variant.blame(
            ("instances", "partitions", "topics"),
            f"{workload.instances} consumers cannot split {total} partitions; add partitions, or use fewer",
        )


def _check_groups(variant: Variant, workload: Workload) -> None:
    if (members := workload.groups * workload.topics * workload.consumers) > limits.INSTANCES:
        text = f"{members:,} consumers in all groups pass the limit of {limits.INSTANCES:,}; use fewer"
        variant.blame(("consumers", "groups"), text)
    if kind_of(workload).is_prefilled and workload.groups > 1:
        variant.blame(("groups",), "a consume scenario has one group; for fan-out use latency or capacity")
    if kind_of(workload).is_prefilled and workload.groups and workload.instances > 1:
        variant.blame(("instances",), "a group's size is `consumers`; use that instead")


def _check_pool(variant: Variant, workload: Workload, sized: SizedPayload) -> None:
    most = int(limits.POOL_BYTES // (sized.mean + workload.headers.bytes + POOL_ENTRY_EXTRA))
    if workload.headers.bytes and max(workload.payload.file_lines, len(workload.payload.sizes)) > most:
        variant.blame(
            ("headers.size", "headers.count", "payload", "message_size"),
            f"with these headers the pool of messages would pass the limit of "
            f"{format_size(limits.POOL_BYTES)}; use smaller headers, or a smaller sample",
        )
    if workload.keys and not workload.keys.field and workload.keys.count > most:
        variant.blame(
            ("keys.count", "message_size", "payload"),
            f"the pool holds a message for each key, and would pass the limit of "
            f"{format_size(limits.POOL_BYTES)}; use at most {most:,} keys, or smaller messages",
        )


def _check_broker_takes_message(variant: Variant, workload: Workload) -> None:
    needed = largest_record(workload)
    for path in ("topic.max.message.bytes", "broker.settings.message.max.bytes"):
        if limit := variant.get(path, None):
            if int(limit) < needed:
                variant.blame(
                    (path, "message_size"), f"the broker would refuse every message; give {needed} or more"
                )
            return


def _check_rate(variant: Variant, workload: Workload) -> None:
    if workload.rate is None:
        variant.blame(("rate",), f"a {workload.kind} scenario needs a rate; add one, like `rate: 10k`")
    elif round(workload.rate * workload.duration_s, 6) < 1:
        variant.blame(("rate", "duration"), "no message would fall in the window; raise rate or duration")


def _check_stamp(variant: Variant, workload: Workload, sized: SizedPayload) -> None:
    if kind_of(workload).record_stamp == "prefix" and sized.shortest < STAMP_BYTES:
        variant.blame(
            ("stamp", "message_size", "payload"),
            f"the stamp needs values of {STAMP_BYTES} bytes or more; use larger ones, or `stamp: header`",
        )


def _check_prefill(variant: Variant, workload: Workload, broker: Broker, sized: SizedPayload) -> None:
    size = workload.prefill.size
    needed = size * _stored_a_byte(workload, broker, sized)
    if needed > broker.storage_size + 1 and not broker.external:
        variant.blame(
            ("messages", "prefill.size", "broker.storage_size", "message_size"),
            f"a prefill of {format_size(size)} needs about {format_size(needed)} of storage, and there is "
            f"{format_size(broker.storage_size)}; lower prefill, or raise broker.storage_size",
        )
    is_even = not (workload.messages or workload.keys_choose_partitions)
    least = (sized.mean + workload.headers.bytes) * workload.topics * workload.partitions
    if is_even and size < least:
        variant.blame(
            ("prefill.size", "message_size", "partitions", "topics"),
            f"the prefill would leave a partition empty; raise prefill to {format_size(least)} or more",
        )
