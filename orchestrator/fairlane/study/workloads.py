"""A scenario's broker and workload, and the checks that span several of its keys."""

import os.path

from fairlane.model.study import STAMP_BYTES, Broker, Keys, Kind, Payload, Prefill, Warmup, Workload
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.fitting import Fitted, PerInstance
from fairlane.study.keys import ONE_EACH, PayloadFile
from fairlane.study.payload_file import SizedPayload, describe_payload_file
from fairlane.study.units import format_size
from fairlane.study.variants import Variant

RECORD_EXTRA = 160  # a batch's header, and a record's framing, key and stamp
_BROKER = Broker()
_WORKLOAD = Workload(kind="produce")
_FILLED_SHARE = 0.9
_RECORD_FRAMING = 12  # about what the log adds to each record of a batch
_POOL_ENTRY_EXTRA = 24  # an entry's key and its two lengths


def read_broker(variant: Variant, context: Context) -> Broker:
    return Broker(
        version=variant.get("broker.version", _BROKER.version),
        heap=_fitted(variant, "broker.heap", _BROKER.heap, context),
        storage=variant.get("broker.storage", _BROKER.storage),
        storage_size=_fitted(variant, "broker.storage_size", _BROKER.storage_size, context),
        settings=variant.section("broker.settings"),
        warmup_s=variant.get("broker.warmup", None),
    )


def read_workload(variant: Variant, kind: Kind, broker: Broker, context: Context) -> Workload:
    sized = _payload(variant, context)
    match = variant.get("match", False)
    instances = variant.get("instances", _WORKLOAD.instances)
    topics = variant.get("topics", _WORKLOAD.topics)
    workload = Workload(
        kind=kind,
        payload=sized.payload,
        keys=_keys(variant),
        topics=instances if topics == ONE_EACH else topics,
        partitions=_partitions(variant, instances),
        topic_settings=variant.section("topic"),
        instances=instances,
        partitioner=variant.get("partitioner", "round-robin" if match else "library"),
        rate=None if kind == "consume" else variant.get("rate", None),
        stamp=variant.get("stamp", "header" if sized.payload.source == "file" else "prefix"),
        warmup=variant.get("warmup", Warmup()),
        duration_s=variant.get("duration", _WORKLOAD.duration_s),
        prefill=_prefill(variant, instances, broker, context) if kind == "consume" else Prefill(),
        match=match,
    )
    _check_spread(variant, workload)
    _check_pool(variant, workload, sized)
    _check_broker_takes_message(variant, workload)
    if kind == "latency":
        _check_latency(variant, workload, sized)
    if kind == "consume":
        _check_prefill(variant, workload, broker, sized)
    return workload


def _fitted(variant: Variant, path: str, default: int, context: Context, storage: int | None = None) -> int:
    asked: int | Fitted = variant.get(path, default)
    if isinstance(asked, int):
        return asked
    memory = context.host.memory_bytes if context.host else None
    size = asked.within(storage if asked.whole == "storage" else memory)
    if size < asked.want:
        context.note(
            variant.id,
            f"{path} is {format_size(size)}, not {format_size(asked.want)}: "
            f"the study allows it {asked.share:.0%} of this host's {asked.whole}.",
        )
    return size


def _payload(variant: Variant, context: Context) -> SizedPayload:
    source = variant.get("payload", "random")
    size = variant.get("message_size", _WORKLOAD.payload.size)
    if isinstance(source, PayloadFile) and (value := variant.value("payload")):
        with context.mistakes.at(value.place, "payload.file"):
            if source.path not in context.payload_files:
                path = context.folder / os.path.expanduser(source.path)  # noqa: PTH111 (never raises)
                context.payload_files[source.path] = describe_payload_file(path)
            return context.payload_files[source.path]
        source = "random"
    return SizedPayload(Payload(source=source, size=size), size, size)


def _partitions(variant: Variant, instances: int) -> int:
    partitions: int | PerInstance = variant.get("partitions", _WORKLOAD.partitions)
    if isinstance(partitions, int):
        return partitions
    if partitions.total % instances:
        text = f"{partitions.total} does not divide among {instances} instances; give a multiple"
        variant.blame(("partitions", "instances"), text)
    return partitions.each(instances)


def _keys(variant: Variant) -> Keys | None:
    if count := variant.get("keys.count", None):
        return Keys(count=count, distribution=variant.get("keys.distribution", "uniform"))
    if variant.value("keys.distribution"):
        variant.blame(("keys.distribution", "keys.count"), "needs keys.count; add it, like {count: 1000}")
    return None


def _prefill(variant: Variant, instances: int, broker: Broker, context: Context) -> Prefill:
    usual = _WORKLOAD.prefill
    batch_size = variant.get("prefill.batch.size", variant.get("producer.batch.size", usual.batch_size))
    return Prefill(
        size=_fitted(variant, "prefill.size", usual.size, context, broker.storage_size),
        batch_size=max(1, batch_size.each(instances) if isinstance(batch_size, PerInstance) else batch_size),
        codec=variant.get("prefill.compression.type", variant.get("producer.compression.type", usual.codec)),
    )


def _check_spread(variant: Variant, workload: Workload) -> None:
    total = workload.topics * workload.partitions
    if total > limits.PARTITIONS:
        variant.blame(
            ("partitions", "topics"),
            f"{total:,} partitions over all topics pass the limit of {limits.PARTITIONS:,}; use fewer",
        )
    if workload.kind == "consume" and workload.instances > total:
        variant.blame(
            ("instances", "partitions", "topics"),
            f"{workload.instances} consumers cannot split {total} partitions; add partitions, or use fewer",
        )
    if workload.kind != "consume" and workload.instances < workload.topics:
        variant.blame(
            ("topics", "instances"),
            f"a producer writes to one topic; set instances to {workload.topics} or more",
        )


def _check_pool(variant: Variant, workload: Workload, sized: SizedPayload) -> None:
    most = int(limits.POOL_BYTES // (sized.mean + _POOL_ENTRY_EXTRA))
    if workload.keys and workload.keys.count > most:
        variant.blame(
            ("keys.count", "message_size", "payload"),
            f"the pool holds a message for each key, and would pass the limit of "
            f"{format_size(limits.POOL_BYTES)}; use at most {most:,} keys, or smaller messages",
        )


def _check_broker_takes_message(variant: Variant, workload: Workload) -> None:
    needed = workload.payload.size + RECORD_EXTRA
    for path in ("topic.max.message.bytes", "broker.settings.message.max.bytes"):
        if limit := variant.get(path, None):
            if int(limit) < needed:
                variant.blame(
                    (path, "message_size"), f"the broker would refuse every message; give {needed} or more"
                )
            return


def _check_latency(variant: Variant, workload: Workload, sized: SizedPayload) -> None:
    if workload.rate is None:
        variant.blame(("rate",), "a latency scenario needs a rate; add one, like `rate: 10k`")
    elif workload.rate * workload.duration_s < 1:
        variant.blame(("rate", "duration"), "no message would fall in the window; raise rate or duration")
    if workload.stamp == "prefix" and sized.shortest < STAMP_BYTES:
        variant.blame(
            ("stamp", "message_size", "payload"),
            f"the stamp needs values of {STAMP_BYTES} bytes or more; use larger ones, or `stamp: header`",
        )


def _check_prefill(variant: Variant, workload: Workload, broker: Broker, sized: SizedPayload) -> None:
    size = workload.prefill.size
    needed = size * max(1 / _FILLED_SHARE, 1 + _RECORD_FRAMING / sized.mean)
    if needed > broker.storage_size + 1:
        variant.blame(
            ("prefill.size", "broker.storage_size", "message_size"),
            f"a prefill of {format_size(size)} needs about {format_size(needed)} of storage, and there is "
            f"{format_size(broker.storage_size)}; lower prefill, or raise broker.storage_size",
        )
    if size < (least := sized.mean * workload.topics * workload.partitions):
        variant.blame(
            ("prefill.size", "message_size", "partitions", "topics"),
            f"the prefill would leave a partition empty; raise prefill to {format_size(least)} or more",
        )
