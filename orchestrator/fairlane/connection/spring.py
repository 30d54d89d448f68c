"""A Spring Boot application's file, by the rules of Spring Boot's `KafkaProperties`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from fairlane.common.errors import BadValueError
from fairlane.connection.formats import Document
from fairlane.connection.settings import ROLE_OF_SIDE, RawSetting, Setting, SettingsFile, Unused
from fairlane.connection.spring_environment import (
    Environment,
    applies,
    elements,
    profile_conditions,
    relaxed,
    relaxed_key,
)

Convert = Callable[[str], str]

_SIZES = {"": 1, "b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30, "tb": 2**40}
_TIMES = {"": 1, "ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_ISO_TIME = re.compile(r"pt(?:([0-9]+)h)?(?:([0-9]+)m)?(?:([0-9]+(?:\.[0-9]+)?)s)?")
_OTHER_PARTS = ("admin", "streams", "listener", "template", "retry")
_PROFILE_SUFFIXES = (".yaml", ".yml", ".properties")  # the later wins


def _amount(units: dict[str, int] | dict[str, float], example: str, text: str) -> str:
    found = re.fullmatch(r"([+-]?[0-9]{1,18}) *([a-z]{0,2})", text.lower())
    if not found or found[2] not in units:
        raise BadValueError(f"Spring cannot read its value; write it like {example}")
    return str(int(int(found[1]) * units[found[2]]))


def _time(text: str) -> str:
    if (found := _ISO_TIME.fullmatch(text.lower())) and any(found.groups()):
        hours, minutes, seconds = (float(part or 0) for part in found.groups())
        return str(round(1000 * (3600 * hours + 60 * minutes + seconds)))
    return _amount(_TIMES, "500ms", text)


def _isolation(text: str) -> str:
    return re.sub(r"^read", "read_", relaxed(text))


_size = partial(_amount, _SIZES, "16384 or 16KB")
_STORES = {
    "key-password": "ssl.key.password",
    "key-store-certificate-chain": "ssl.keystore.certificate.chain",
    "key-store-key": "ssl.keystore.key",
    "trust-store-certificates": "ssl.truststore.certificates",
    "protocol": "ssl.protocol",
} | {
    f"{store}-store-{part}": f"ssl.{store}store.{part}"
    for store in ("key", "trust")
    for part in ("location", "password", "type")
}
_COMMON: dict[str, tuple[str, Convert]] = {
    "bootstrap-servers": ("bootstrap.servers", str),
    "client-id": ("client.id", str),
    "security.protocol": ("security.protocol", str),
    **{f"ssl.{own}": (name, str) for own, name in _STORES.items()},
}
# By the part of spring.kafka: each of its own properties, with Kafka's name for it.
_TYPED: dict[str, dict[str, tuple[str, Convert]]] = {
    "": _COMMON | {f"jaas.options.{name}": (f"sasl.{name}", str) for name in ("username", "password")},
    "producer": _COMMON
    | {
        "acks": ("acks", str),
        "batch-size": ("batch.size", _size),
        "buffer-memory": ("buffer.memory", _size),
        "compression-type": ("compression.type", str),
        "retries": ("retries", str),
        "key-serializer": ("key.serializer", str),
        "value-serializer": ("value.serializer", str),
        "transaction-id-prefix": ("transactional.id", str),
    },
    "consumer": _COMMON
    | {
        "auto-commit-interval": ("auto.commit.interval.ms", _time),
        "auto-offset-reset": ("auto.offset.reset", str),
        "enable-auto-commit": ("enable.auto.commit", str),
        "fetch-max-wait": ("fetch.max.wait.ms", _time),
        "fetch-min-size": ("fetch.min.bytes", _size),
        "group-id": ("group.id", str),
        "heartbeat-interval": ("heartbeat.interval.ms", _time),
        "isolation-level": ("isolation.level", _isolation),
        "max-poll-interval": ("max.poll.interval.ms", _time),
        "max-poll-records": ("max.poll.records", str),
        "key-deserializer": ("key.deserializer", str),
        "value-deserializer": ("value.deserializer", str),
    },
}


def is_springs(documents: Sequence[Document]) -> bool:
    return any(relaxed_key(pair.key).startswith("spring.") for document in documents for pair in document)


def read_spring(
    documents: Sequence[Document], path: Path | None, read_documents: Callable[[Path], list[Document]]
) -> SettingsFile:
    """Profiles' files are looked for beside `path`."""
    file = SettingsFile("Spring Boot")
    always = [pair for document in documents if not profile_conditions(document) for pair in document]
    profiles = Environment(always).active_profiles()
    file.also_read = list(_profile_files(path, profiles)) if path else []
    active: list[Document] = []
    for document in (*documents, *(each for other in file.also_read for each in read_documents(other))):
        if applies(profile_conditions(document), profiles):
            active.append(_with_lists_joined(document))
        else:
            reason = "its profile is not active; SPRING_PROFILES_ACTIVE chooses another"
            file.unused += (Unused(pair, reason) for pair in document)
    environment = Environment([pair for document in active for pair in document])
    ranked = [each for document in active for each in _bind(document, environment, file.unused)]
    file.settings = [setting for _, setting in sorted(ranked, key=lambda each: each[0])]
    _drop_disabled_login(file, environment)
    return file


def _profile_files(path: Path, profiles: Sequence[str]) -> Iterator[Path]:
    names = (f"{path.stem}-{each}{suffix}" for each in profiles for suffix in _PROFILE_SUFFIXES)
    return (
        path.parent / name
        for name in names
        if re.fullmatch(r"[\w.@+-]{1,200}", name) and (path.parent / name).is_file()
    )


def _with_lists_joined(document: Document) -> Document:
    joined = []
    for key, run in groupby(document, lambda pair: re.sub(r"\[[0-9]+\]$", "[]", pair.key)):
        pairs = list(run)
        if key.endswith("[]"):
            pairs = [replace(pairs[0], key=key[:-2], text=",".join(pair.text for pair in pairs))]
        joined += pairs
    return joined


def _bind(
    document: Document, environment: Environment, unused: list[Unused]
) -> Iterator[tuple[int, Setting]]:
    """With its rank: a role's keys beat the common ones, and in each, `properties` beats Spring's own."""
    spellings: dict[tuple[int, str, str | None], RawSetting] = {}
    for pair in document:
        found = _setting(pair, environment)
        if isinstance(found, str):
            unused.append(Unused(pair, found))
            continue
        rank, setting = found
        other = spellings.setdefault((rank, setting.name, setting.role), pair)
        if other.key != pair.key and other.text != pair.text:
            raise setting.mistake(f"is {other.label} in another spelling, with another value; remove one")
        yield found


def _setting(pair: RawSetting, environment: Environment) -> tuple[int, Setting] | str:
    """Or why the key is none."""
    parts = elements(pair.key)
    if list(map(relaxed, parts[:2])) != ["spring", "kafka"] or len(parts) < 3:
        return "not under spring.kafka"
    if relaxed(parts[2]) in _OTHER_PARTS:
        return "not for a producer or a consumer"
    side = relaxed(parts[2]) if relaxed(parts[2]) in ROLE_OF_SIDE else ""
    rest, role, rank = parts[2 + bool(side) :], ROLE_OF_SIDE.get(side), 2 * bool(side)
    if rest[1:] and relaxed(rest[0]) == "properties":
        return rank + 1, Setting(pair, ".".join(rest[1:]), role, environment.resolve)
    # The environment's spelling cannot tell a dash from a dot.
    joint = "" if pair.key.isupper() else "."
    for own, (name, convert) in _TYPED[side].items():
        if joint.join(map(relaxed, rest)) == joint.join(map(relaxed, own.split("."))):
            return rank, Setting(pair, name, role, partial(_converted, environment, convert))
    if relaxed(rest[0] if rest else "") == "jaas" or relaxed_key(pair.key).endswith("ssl.bundle"):
        return "fairlane does not read it"
    return "Spring has no such property, and ignores it too; Kafka's own names go under `properties`"


def _converted(environment: Environment, convert: Convert, text: str) -> str:
    return convert(resolved) if (resolved := environment.resolve(text)) else ""


def _drop_disabled_login(file: SettingsFile, environment: Environment) -> None:
    login = [each for each in file.settings if ".jaas.options." in relaxed_key(each.pair.key)]
    if login and environment.resolve("${spring.kafka.jaas.enabled:false}").lower() not in (
        "true",
        "yes",
        "on",
    ):
        file.settings = [each for each in file.settings if each not in login]
        file.unused += (Unused(each.pair, "spring.kafka.jaas.enabled is not true") for each in login)
