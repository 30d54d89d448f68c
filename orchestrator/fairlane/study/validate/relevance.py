"""Finds keys that would do nothing, so that nobody reads a result as if they had."""

from collections.abc import Iterable, Sequence

from fairlane.clients.spelling import suggest
from fairlane.model.kinds import KINDS, UNDER_FAULTS, Kind
from fairlane.model.metrics import AUDIT, LATENCIES, OF_TRANSACTIONS
from fairlane.model.workload import KindName
from fairlane.study.context import Context
from fairlane.study.expand.client_list import ClientSpec
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.keys import PayloadFile
from fairlane.study.syntax.layers import Key, Layer, is_under
from fairlane.study.syntax.overrides import PLACE as SET_FLAG

_PREFILL_TAKES = ("producer.batch.size", "producer.compression.type")
# fairlane gives its topics these settings, and a topic's setting beats the broker's.
_TOPIC_OVERRIDES = {
    **dict.fromkeys(("log.retention.ms", "log.retention.minutes", "log.retention.hours"), "retention.ms"),
    "log.segment.delete.delay.ms": "file.delete.delay.ms",
    "log.message.timestamp.after.max.ms": "message.timestamp.after.max.ms",
}
_ROLLING_TOPIC_OVERRIDES = {"log.retention.bytes": "retention.bytes", "log.segment.bytes": "segment.bytes"}


def check_keys_apply(variants: Sequence[Variant], context: Context) -> None:
    """`variants` are one scenario's. A key must act in one of them; only `defaults` may hold spares."""
    reasons: dict[tuple[Key, int], list[str | None]] = {}
    for variant in variants:
        for key, value in variant.own_layer.items():
            if value.parsed is not None:
                reasons.setdefault((key, id(value)), []).append(_why_unused(key, variant))
    for variant in variants:
        for key, value in variant.own_layer.items():
            found = reasons.get((key, id(value)), [None])
            if all(found):
                context.mistakes.add(value.place, str(key), f"{found[0]}; remove it")
        _note_surprises(variant, context)
        _note_overridden(variant, context)


def why_unmeasured(path: str, variant: Variant) -> str | None:
    """Why `goal`, or a key under `limit`, names a figure that this scenario cannot judge."""
    metric = variant.get("goal", "") if path == "goal" else path.removeprefix("limit.")
    if not (kind := _kind_in(variant)):
        return None
    if path == "goal" and kind.searches_rate and metric in LATENCIES:
        return "a capacity search ends at each client's own rate, so a latency can only be its `limit`"
    may_be_paced = kind.takes("rate") and not (kind.needs_rate or kind.measures_consumer)
    has_rate = may_be_paced and bool(variant.get("rate", None))
    has_faults = kind.takes("faults") and bool(variant.get("faults", ()))
    if metric in OF_TRANSACTIONS and not has_transactions(variant):
        return f"a scenario without `transaction` does not measure {metric}"
    if kind.measures(metric, has_rate=has_rate):
        return None
    if has_faults or (kind.takes("faults") and metric in AUDIT):
        return f"a scenario {'with' if has_faults else 'without'} `faults` does not measure {metric}"
    pace = "" if not may_be_paced else " with a `rate`" if has_rate else " without a `rate`"
    return f"a {variant.get('kind', '')} scenario{pace} does not measure {metric}"


def has_transactions(variant: Variant) -> bool:
    return bool(variant.get("transaction.records", None) or variant.get("transaction.every", None))


def _kind_in(variant: Variant) -> type[Kind] | None:
    name: KindName | None = variant.get("kind", None)
    kinds = KINDS | UNDER_FAULTS if variant.get("faults", ()) else KINDS
    return kinds[name] if name else None


def _is_prefilled(variant: Variant) -> bool:
    return (kind := _kind_in(variant)) is not None and kind.is_prefilled


def _why_unused(key: Key, variant: Variant) -> str | None:
    if (kind := _kind_in(variant)) and not kind.takes(key.path):
        if key.path != "faults":
            return f"does nothing in a {variant.get('kind', '')} scenario"
        if variant.get("faults", ()):
            return "needs `kind: latency`, `drain` or `pipeline`, whose consumer the audit follows"
    if key.path == "goal" or is_under(key.path, "limit"):
        return why_unmeasured(key.path, variant)
    if key.path == "message_size" and isinstance(variant.get("payload", None), PayloadFile):
        return "does nothing with a payload file, whose lines are sent as they are"
    if key.path in ("consumers", "commit") and variant.get("groups", None) == 0:
        return "does nothing with no groups"
    if key.path == "static_members" and variant.get(key.path, False) and not variant.get("faults", ()):
        return "does nothing without `faults`, since no member restarts"
    if key.path == "broker.token_life" and variant.get("broker.login", "none") != "oauth":
        return "does nothing without `login: oauth`"
    if key.path in ("transaction.abort", "transaction.timeout") and not has_transactions(variant):
        return "does nothing without transaction.records or transaction.every"
    if key.path == "backlog" and kind and kind.has_output and variant.get("rate", None):
        return "does nothing in a pipeline with a `rate`"
    if key.path == "prefill.size" and variant.value("messages"):
        return "does nothing with `messages`, which is the topic's size"
    is_of_own_cluster = is_under(key.path, "broker") and not key.path.startswith("broker.external")
    if is_of_own_cluster and variant.section("broker.external"):
        return "does nothing on an existing cluster"
    if _is_lost_on_prefill(key, variant) and (key.client is not None or key in variant.swept_layer):
        return "does nothing in a consume scenario, whose topic is written once for all clients"
    return None


def _is_lost_on_prefill(key: Key, variant: Variant) -> bool:
    if not _is_prefilled(variant) or not is_under(key.path, "producer"):
        return False
    replaced = variant.value(key.path.replace("producer", "prefill", 1)) is not None
    return key.client is not None or key.path not in _PREFILL_TAKES or replaced


def _note_surprises(variant: Variant, context: Context) -> None:
    name = variant.outline.name
    for key, value in variant.own_layer.items():
        if value.parsed is not None and _is_lost_on_prefill(key, variant):
            context.note(
                variant.id, f"{key} does nothing in {name}: a prefill takes one batch size and codec."
            )
    if (
        variant.get("kind", "") == "produce"
        and variant.value("rate")
        and Key("rate") not in variant.own_layer
    ):
        context.note(variant.id, f"{name} is paced by the rate in defaults; `rate: null` would lift that.")
    for layer in (variant.defaults, variant.outline.layer):
        for key, value in layer.items():
            if value.place == SET_FLAG and (kept := variant.layer.get(key)) and kept.place != SET_FLAG:
                context.note(variant.id, f"--set does not change {key} in {name}, which sets its own.")


def _note_overridden(variant: Variant, context: Context) -> None:
    name, is_prefill = variant.outline.name, _is_prefilled(variant)
    overrides = _TOPIC_OVERRIDES | ({} if is_prefill else _ROLLING_TOPIC_OVERRIDES)
    for setting in sorted(variant.section("broker.settings").keys() & overrides):
        context.note(
            variant.id,
            f"broker.settings.{setting} does nothing in {name}, whose topics have their own; "
            f"set topic.{overrides[setting]}.",
        )
    if is_prefill and Key("partitioner") in variant.own_layer and not variant.section("keys"):
        context.note(
            variant.id, f"partitioner does nothing in {name}: a prefill without keys is spread evenly."
        )


def check_options_exist(specs: Sequence[ClientSpec], layers: Iterable[Layer], context: Context) -> None:
    """An option meant for one client must be its library's; one meant for all must be somebody's."""
    owners = {spec.client.name: [spec] for spec in specs}
    checks = [(key, value, [spec]) for spec in specs for key, value in spec.layers[-1].items()]
    for layer in layers:
        for key, value in layer.items():
            checks.append((key, value, list(specs) if key.client is None else owners.get(key.client, [])))
    for key, value, concerned in checks:
        known = sorted({name for spec in concerned for name in spec.library.options})
        name = key.path.removeprefix("options.")
        if concerned and is_under(key.path, "options") and name not in known:
            context.mistakes.add(value.place, str(key), f"unknown option; {suggest(name, known)}")
