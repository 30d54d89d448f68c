"""One place's keys (defaults, a scenario, a case, a client), flattened to dotted names."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError, Place
from fairlane.study.syntax import keys, values
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Node, Pair, Pairs, Scalar, is_null

_TYPO = 0.8  # less alike are different settings, such as default.api.timeout.ms and request.timeout.ms
_PER_CLIENT = "per_client"
_SCENARIO_KEYS = {path.partition(".")[0] for path in (*keys.READERS, *keys.SECTIONS, _PER_CLIENT)}


class Key(NamedTuple):
    path: str
    client: str | None = None  # set under per_client

    def __str__(self) -> str:
        return self.path if self.client is None else f"{_PER_CLIENT}.{self.client}.{self.path}"


@dataclass(frozen=True)
class Value:
    place: Place
    parsed: Any = None  # None unsets the key, or a whole section
    is_bad: bool = False  # already reported: checks that would use it keep quiet


Layer = dict[Key, Value]


def is_under(path: str, section: str) -> bool:
    return path.startswith(f"{section}.")


def stack(layers: Iterable[Layer]) -> Layer:
    """Later wins. The result is ordered from the weakest value to the strongest."""
    stacked: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            stacked.pop(key, None)
            if key.path in keys.SECTIONS:
                stacked = {
                    old: kept
                    for old, kept in stacked.items()
                    if old.client != key.client or not is_under(old.path, key.path)
                }
            stacked[key] = value
    return stacked


class LayerReader:
    def __init__(self, mistakes: Mistakes, client_names: Collection[str]) -> None:
        self._mistakes = mistakes
        self._clients = sorted(client_names, key=len, reverse=True)

    def read(self, pairs: Iterable[Pair], beside: Collection[str] = ()) -> Layer:
        """`beside` are the keys that the caller reads itself."""
        layer: Layer = {}
        for pair in pairs:
            if pair.key not in beside:
                self._put(layer, Key(pair.key), pair, _SCENARIO_KEYS | set(beside))
        return layer

    def read_client(self, pairs: Iterable[Pair], beside: Collection[str]) -> Layer:
        layer: Layer = {}
        for pair in pairs:
            if pair.key not in beside:
                self._put(layer, Key(pair.key), pair, {*keys.CLIENT_SECTIONS, *beside})
        return layer

    def _put(self, layer: Layer, key: Key, pair: Pair, heads: Collection[str]) -> None:
        with self._mistakes.at(pair.place, str(key)):
            head = key.path.partition(".")[0]
            if head not in heads:
                raise BadValueError(_unknown(key.path, heads))
            if head == _PER_CLIENT:
                self._put_per_client(layer, key.path.removeprefix(_PER_CLIENT)[1:], pair)
            elif key.path in keys.SHORTHANDS and _is_shorthand(pair.value):
                self._put(layer, key._replace(path=keys.SHORTHANDS[key.path]), pair, heads)
            elif key.path in keys.SECTIONS:
                self._put_section(layer, key, pair, heads)
            else:
                self._put_value(layer, key, pair, heads)

    def _put_section(self, layer: Layer, key: Key, pair: Pair, heads: Collection[str]) -> None:
        # A section left empty, as when its lines are commented out, unsets nothing.
        if isinstance(pair.value, Scalar) and pair.value.is_null and pair.value.text:
            layer[key] = Value(pair.place)
        for child in values.pairs(pair.value, "{name: value}"):
            self._put(layer, key._replace(path=f"{key.path}.{child.key}"), child, heads)

    def _put_per_client(self, layer: Layer, rest: str, pair: Pair) -> None:
        if not rest:
            for child in values.pairs(pair.value, "{java: {producer: {acks: 1}}}"):
                with self._mistakes.at(child.place, f"{_PER_CLIENT}.{child.key}"):
                    self._put_per_client(layer, child.key or ".", child)
            return
        client = next((name for name in self._clients if rest == name or is_under(rest, name)), None)
        if client is None:
            raise BadValueError(f"the study has no client {quoted(rest)}; {suggest(rest, self._clients)}")
        if rest != client:
            self._put(layer, Key(rest[len(client) + 1 :], client), pair, keys.CLIENT_SECTIONS)
            return
        for child in values.pairs(pair.value, "{producer: {acks: 1}}"):
            self._put(layer, Key(child.key, client), child, keys.CLIENT_SECTIONS)

    def _put_value(self, layer: Layer, key: Key, pair: Pair, heads: Collection[str]) -> None:
        read = keys.reader_of(key.path)
        if read is None:
            raise BadValueError(_unknown(key.path, heads))
        key = key._replace(path=keys.SAME_KEY.get(key.path, key.path))
        # A flag has no line, and replaces the file's value however the file spells the key.
        if key in layer and pair.place.line:
            raise BadValueError(f"given twice, first at {layer[key].place}; remove one")
        # Stays so if the reader raises.
        layer[key] = Value(pair.place, is_bad=True)
        layer[key] = Value(pair.place, None if is_null(pair.value) else read(pair.value))


def _is_shorthand(node: Node) -> bool:
    return "want" in node.pairs if isinstance(node, Pairs) else not is_null(node)


def _unknown(path: str, heads: Collection[str]) -> str:
    head, _, name = path.partition(".")
    if head == "native":
        return "unknown key; put the library's settings under native.producer or native.consumer"
    if head == "tune":
        return (
            "unknown key; put a setting under tune.producer or tune.consumer, or under tune.native.producer"
        )
    if head in keys.SECTIONS and head in heads:
        return _unknown_in_section(head, name)
    homes = [known for known in keys.READERS if known.partition(".")[2] == path]
    if homes := [home for home in homes if home.partition(".")[0] in heads]:
        return f"unknown key; did you mean {homes[-1]!r}?"
    if path in _SCENARIO_KEYS:
        return "unknown key here; it belongs in a scenario, or in defaults"
    return values.unknown_key(path, sorted(heads))


def _unknown_in_section(section: str, name: str) -> str:
    known = [path.partition(".")[2] for path in (*keys.READERS, *keys.SECTIONS) if is_under(path, section)]
    if section not in keys.SIDES.values():
        fix = "a Kafka setting goes under broker.settings"
        is_kafkas = section == "broker" and "." in name and not is_under(name, "external")
        return f"unknown key; {fix}" if is_kafkas else values.unknown_key(name, known)
    other = "consumer" if section == "producer" else "producer"
    if f"{other}.{name}" in keys.READERS:
        return f"this is a {other}'s setting; move it under {other}"
    own = f"a library's own setting goes under native.{section}"
    if ":" in name or "=" in name:
        return values.unknown_key(name, known)
    nearest = get_close_matches(name[:100].lower(), known, n=1, cutoff=_TYPO)
    return f"unknown key; did you mean {nearest[0]!r}? If not, {own}" if nearest else f"unknown key; {own}"
