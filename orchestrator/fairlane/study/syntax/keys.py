"""Every key that a scenario can set, by its dotted name, with the reader of its value."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

from fairlane.clients.java_terms import JAVA_SETTINGS, JavaSetting, as_text
from fairlane.clients.refusals import broker_refusal, client_refusal, native_refusal
from fairlane.clients.spelling import quoted
from fairlane.common.errors import BadValueError
from fairlane.common.redaction import holds_token
from fairlane.common.sizes import MIB, format_size
from fairlane.model.kinds import KINDS
from fairlane.model.metrics import JUDGED, LATENCIES, METRICS
from fairlane.model.workload import Commit, Role, Warmup
from fairlane.study import limits
from fairlane.study.syntax import fault_keys, headers, service_keys, transaction_key, tune_keys, units, values
from fairlane.study.syntax.fitting import NEEDS, divisible, fitted_size, scaled
from fairlane.study.syntax.tree import Node, Pairs, Scalar
from fairlane.study.syntax.values import Reader

SIDES: dict[Role, str] = {"produce": "producer", "consume": "consumer"}
CLIENT_SECTIONS = ("producer", "consumer", "native", "options", "commit", "outstanding", "pod", "tune")
# `prefill: 1GiB` is short for `prefill: {size: 1GiB}`.
SHORTHANDS = {
    "prefill": "prefill.size",
    "keys": "keys.count",
    "network": "network.rtt",
    "transaction": "transaction.records",
    "broker.external": "broker.external.properties",
}
ONE_EACH = "instances"  # `topics: instances`
_SHORTEST_TOKEN_LIFE_S = 5  # a token counts in whole seconds
_OLDEST_BROKER = (3, 7)
_OTHER_PRODUCTS_FROM = 6  # Confluent Platform and Redpanda number their releases from there up
_SETTING_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")


@dataclass(frozen=True)
class PayloadFile:
    path: str  # as typed


def _topics(node: Node) -> int | str:
    return ONE_EACH if values.is_word(node, ONE_EACH) else values.count(1, limits.TOPICS)(node)


def _warmup(node: Node) -> Warmup:
    if isinstance(node, Pairs):
        (messages,) = values.exact_fields(node, ("messages",), "{messages: 200k}")
        return Warmup(messages=values.count(1, 10**12)(messages))
    if values.is_word(node, "auto"):
        return Warmup()
    try:
        return Warmup(seconds=values.seconds(0)(node))
    except BadValueError as error:
        raise BadValueError(f"{error}, or auto") from None


def _broker_warmup(node: Node) -> float | None:
    if isinstance(node, Pairs):
        raise BadValueError("write auto, or a time such as 30s")
    return _warmup(node).seconds


def _payload(node: Node) -> str | PayloadFile:
    if isinstance(node, Pairs):
        (file,) = values.exact_fields(node, ("file",), "{file: samples.jsonl}")
        return PayloadFile(values.text(file))
    try:
        return values.choice("random", "text")(node)
    except BadValueError as error:
        raise BadValueError(f"{error}, or {{file: samples.jsonl}}") from None


def _broker_version(node: Node) -> str:
    typed = values.version(node)
    if not (match := re.fullmatch(r"([0-9]+)\.([0-9]+)\.[0-9]+(-\w+)?", typed)):
        raise BadValueError(f"{quoted(typed)} is not a Kafka release; give all three parts, like 4.3.1")
    if int(match[1]) >= _OTHER_PRODUCTS_FROM:
        raise BadValueError(
            f"{typed} is no release of Apache Kafka; give one like 4.3.1, "
            "or test another product through broker.external"
        )
    if (int(match[1]), int(match[2])) < _OLDEST_BROKER:
        raise BadValueError(f"{typed} is too old; give 3.7.0 or later")
    return typed


def _topic_prefix(node: Node) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", typed := values.text(node)):
        raise BadValueError("a topic's name takes letters, digits, dots, dashes and underscores; change it")
    return typed


def _milliseconds(setting: JavaSetting, node: Node) -> str:
    time = values.bounded(units.parse_milliseconds, setting.least, setting.most, "{:,}".format)(node)
    if not setting.fractions and time != int(time):
        raise BadValueError("takes whole milliseconds; round it")
    return as_text(time)


def _java_setting(setting: JavaSetting) -> Reader[object]:
    match setting.type:
        case "size":
            return divisible(values.size(setting.least, setting.most))
        case "count":
            return divisible(values.count(setting.least, setting.most))
        case "ms":
            return partial(_milliseconds, setting)
        case "switch":
            return lambda node: str(values.switch(node)).lower()
        case "choice":
            return values.choice(*setting.choices, synonyms=setting.synonyms)


def _server_setting(name: str, node: Node) -> str:
    """A broker's or a topic's setting. Kafka takes plain numbers, so units are worked out here."""
    typed = ",".join(values.list_of(values.text)(node))
    if re.fullmatch(r"-?[0-9]+", typed):
        return typed
    if name.endswith((".bytes", ".size")):
        return str(units.parse_size(typed))
    if name.endswith(".ms"):
        return as_text(units.parse_milliseconds(typed))
    return _native_setting(name, Scalar(node.place, typed))


def _native_setting(_name: str, node: Node) -> str:
    typed = values.public_text(node)
    return typed.lower() if typed in ("True", "TRUE", "False", "FALSE") else typed


def _tuned_java_setting(role: Role, name: str, node: Node) -> tuple[str, ...]:
    return tune_keys.values_to_try(_java_setting(JAVA_SETTINGS[role][name]), node)


def _tuned_native_setting(name: str, node: Node) -> tuple[str, ...]:
    return tune_keys.values_to_try(partial(_native_setting, name), node)


READERS: dict[str, Reader[object]] = {
    "kind": values.choice(*KINDS),
    "description": values.prose,
    "clients": values.list_of(values.name),
    "payload": _payload,
    "payload.file": lambda node: PayloadFile(values.text(node)),
    **service_keys.READERS,
    **transaction_key.READERS,
    "keys.count": values.count(1, limits.POOL_ENTRIES),
    "keys.distribution": values.choice("uniform", "zipf"),
    "keys.field": values.name,
    "topics": scaled(_topics),
    "partitions": divisible(values.count(1, limits.PARTITIONS)),
    "instances": scaled(values.count(1, limits.INSTANCES)),
    "replication": values.count(1, limits.NODES),
    "groups": values.count(0, limits.INSTANCES),
    "consumers": values.count(1, limits.INSTANCES),
    "commit": values.choice(*get_args(Commit)),
    "consumer_client": values.name,
    "messages": values.count(1, 10**12),
    "faults": fault_keys.read_faults,
    "static_members": values.switch,
    "hold": values.seconds(0.1),
    "goal": values.choice(*JUDGED),
    **{f"limit.{name}": values.figure(METRICS[name]) for name in (*JUDGED, *LATENCIES)},
    "partitioner": values.choice("library", "round-robin", "murmur2"),
    "rate": scaled(values.bounded(units.parse_rate, 0.1, limits.RATE, "{:,.10g}".format), by_capacity=True),
    "stamp": values.choice("prefix", "header"),
    "warmup": _warmup,
    "warmup.messages": lambda node: Warmup(messages=values.count(1, 10**12)(node)),
    "duration": values.seconds(0.1),
    "interleave": values.choice("auto", "true", "false", synonyms=values.SWITCH_WORDS),
    "reuse": values.choice("auto", "true", "false", synonyms=values.SWITCH_WORDS),
    "match": values.choice("guarantees", "true", "false", synonyms=values.SWITCH_WORDS),
    "prefill.size": fitted_size(1, "storage", "memory"),
    "prefill.batch.size": values.size(1, 64 * MIB),
    "prefill.compression.type": _java_setting(JAVA_SETTINGS["produce"]["compression.type"]),
    "broker.version": _broker_version,
    "broker.heap": fitted_size(128 * MIB, "memory"),
    "broker.storage": values.choice("tmpfs", "disk"),
    "broker.storage_size": fitted_size(16 * MIB, "memory"),
    "broker.warmup": _broker_warmup,
    "broker.nodes": scaled(values.count(1, limits.NODES)),
    "broker.tls": values.switch,
    "broker.login": values.choice("none", "oauth"),
    "broker.token_life": values.seconds(_SHORTEST_TOKEN_LIFE_S),
    "broker.external.properties": values.text,
    "broker.external.allow_unpaced": values.switch,
    "broker.external.max_bytes_per_s": values.bounded(units.parse_size_per_s, 1, 2**60, format_size),
    "broker.external.max_total_bytes": values.size(1, 2**60),
    "broker.external.max_partitions": values.count(1, limits.PARTITIONS),
    "broker.external.max_instances": values.count(1, 2 * limits.INSTANCES),
    "broker.external.prefix": _topic_prefix,
    **{f"needs.{name}": read for name, read in NEEDS.items()},
    **{
        f"{SIDES[role]}.{name}": _java_setting(setting)
        for role, settings in JAVA_SETTINGS.items()
        for name, setting in settings.items()
    },
}
# Dotted spellings of a value that is otherwise written as a map.
SAME_KEY = {"payload.file": "payload", "warmup.messages": "warmup", "work.sleep": "work"}


@dataclass(frozen=True)
class _OpenSection:
    """Takes names that fairlane cannot know."""

    read: Callable[[str, Node], object]
    refusal: Callable[[str], str | None]


OPEN_SECTIONS = {
    "native.producer": _OpenSection(_native_setting, native_refusal),
    "native.consumer": _OpenSection(_native_setting, client_refusal),
    "topic": _OpenSection(_server_setting, client_refusal),
    "headers": _OpenSection(headers.read_value, headers.name_refusal),
    "broker.settings": _OpenSection(_server_setting, broker_refusal),
    # An option's type depends on the library, which is known only once a client meets a scenario.
    "options": _OpenSection(lambda _name, node: node, client_refusal),
    **{
        f"tune.{side}": _OpenSection(
            partial(_tuned_java_setting, role), partial(tune_keys.java_name_refusal, role)
        )
        for role, side in SIDES.items()
    },
    **{f"tune.native.{side}": _OpenSection(_tuned_native_setting, native_refusal) for side in SIDES.values()},
}
SECTIONS = {
    *("producer", "consumer", "native", "keys", "prefill", "broker", "broker.external", "needs", "limit"),
    *("network", "pod", "transaction", "tune", "tune.native"),
    *OPEN_SECTIONS,
}


def reader_of(path: str) -> Reader[object] | None:
    """None for an unknown key. Raises BadValueError for one that is refused."""
    if path in READERS:
        return READERS[path]
    for prefix, section in OPEN_SECTIONS.items():
        if path.startswith(f"{prefix}."):
            name = path.removeprefix(f"{prefix}.")
            if refusal := section.refusal(name):
                raise BadValueError(refusal)
            if holds_token(name):
                raise BadValueError(values.LOOKS_SECRET)
            if not _SETTING_NAME.fullmatch(name):
                raise BadValueError("a name here has letters, digits, dots and dashes; write `name: value`")
            return partial(section.read, name)
    if path.startswith(("producer.", "consumer.")) and (refusal := native_refusal(path.partition(".")[2])):
        raise BadValueError(refusal)
    return None
