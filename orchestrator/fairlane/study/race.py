"""The study that `fairlane race` makes of its flags."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fairlane.clients import split_source
from fairlane.common.errors import InputError, Place
from fairlane.common.text import listed
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.loading import read_study
from fairlane.study.syntax.fitting import HostSize
from fairlane.study.syntax.overrides import apply_override, without_secrets
from fairlane.study.syntax.tree import Items, Node, Pair, Pairs, Scalar
from fairlane.study.writing import as_yaml, unquoted

_RACE = Place("race")
_LONGEST_NAME = 60
_FLAGS = {"kind": "--kind", "message_size": "--size", "rate": "--rate", "properties": "--properties"}
# Enough for a verdict on a clear gap. Each trial's own warm-up waits for the broker's JIT.
_SHORT_RUN = {"rounds": "3", "broker": {"warmup": "1s", "storage_size": "2GiB"}}
_BY_KIND: dict[str, dict[str, object]] = {
    "produce": {"duration": "2s"},
    "consume": {"duration": "2s", "prefill": "256MiB"},
    "latency": {"duration": "3s", "rate": "1k"},
    "capacity": {"duration": "2s", "hold": "5s", "limit": {"e2e_p99_ms": "100ms"}},
    "drain": {"backlog": "200k", "rate": "1k"},
    "pipeline": {"duration": "3s", "backlog": "200k"},
}


# Builds of one library differ by a few percent, so they go on until that is decided.
_CLOSE_RACE = {"rounds": "21"}
_CLOSE_WINDOW = {"duration": "4s"}
CLOSE_PRECISION = "2%"


def is_close(clients: Sequence[str]) -> bool:
    return len({each.partition("@")[0] for each in clients}) == 1


def race_study(
    clients: Sequence[str], flags: Mapping[str, str | None], overrides: Sequence[str], host: HostSize
) -> str:
    """`flags` go by their study keys. The text holds every --set, and runs from any folder."""
    if len(set(clients)) < max(2, len(clients)):
        raise InputError(
            "race takes two or more different clients, such as `fairlane race java confluent-kafka`."
        )
    given = {key: Scalar(Place(_FLAGS[key]), typed) for key, typed in flags.items() if typed is not None}
    properties, kind = given.pop("properties", None), flags["kind"] or ""
    own = {"properties": properties} if properties else {}
    name = " vs ".join(Path(each).name for each in clients)
    of_kind = _BY_KIND.get(kind, {})
    of_kind = of_kind | _CLOSE_WINDOW if is_close(clients) and "duration" in of_kind else of_kind
    root = _pairs(
        {
            "name": name if len(name) <= _LONGEST_NAME else f"race of {len(clients)} clients",
            "description": f"A race of {listed(clients)}.",
            "clients": {
                each
                if len(each) <= limits.NAME_LENGTH
                else f"{place}: {Path(each).name}"[: limits.NAME_LENGTH]: own | _located(each)
                for place, each in enumerate(clients, 1)
            },
            **_SHORT_RUN,
            **(_CLOSE_RACE if is_close(clients) else {}),
            "defaults": {"match": "guarantees", **of_kind},
            "scenarios": Items(_RACE, (_pairs({"name": kind if kind in _BY_KIND else "race", **given}),)),
        }
    )
    context = Context(Path.cwd(), host)
    for override in overrides:
        root = apply_override(root, override, context.mistakes)
    read_study(root, "race", context)
    paths = {each.typed: str(each.path.absolute()) for each in context.named}
    return as_yaml({pair.key: _as_written(without_secrets(pair.key, pair.value), paths) for pair in root})


def _located(client: str) -> dict[str, str]:
    """Paths as keys of their own, which can be made absolute."""
    library, source = split_source(client)
    return {"library": library, "source": source} if source else {"library": client} if "/" in client else {}


def _pairs(values: Mapping[str, object]) -> Pairs:
    def node(value: object) -> Node:
        if isinstance(value, Node):
            return value
        return _pairs(value) if isinstance(value, Mapping) else Scalar(_RACE, str(value))

    nodes = {key: node(value) for key, value in values.items()}
    return Pairs(_RACE, {key: Pair(each.place, key, each) for key, each in nodes.items()})


def _as_written(value: object, paths: Mapping[str, str]) -> object:
    if isinstance(value, dict):
        return {key: _as_written(each, paths) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_written(each, paths) for each in value]
    return unquoted(paths.get(value, value)) if isinstance(value, str) else value
