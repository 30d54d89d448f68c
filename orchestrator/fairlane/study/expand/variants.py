"""Expands a scenario's cases and sweeps."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

from fairlane.common.errors import BadValueError, Place
from fairlane.study.syntax import values
from fairlane.study.syntax.headers import NAMED_HEADER
from fairlane.study.syntax.layers import Key, Layer, LayerReader, Value, is_under, stack
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Items, Node, Pair, Pairs, Scalar

T = TypeVar("T")
_OWN_KEYS = ("name", "cases", "sweep")


@dataclass(frozen=True)
class Alternative:
    """A case, or one value of a sweep."""

    label: str
    layer: Layer


@dataclass(frozen=True)
class Outline:
    """A scenario as the file gives it."""

    place: Place
    name: str
    layer: Layer
    cases: list[Alternative]
    sweeps: dict[str, list[Alternative]]

    @property
    def variant_count(self) -> int:
        return max(1, len(self.cases)) * math.prod(len(choices) for choices in self.sweeps.values())


@dataclass(frozen=True)
class Variant:
    outline: Outline
    case: Alternative | None
    swept: dict[str, Alternative]
    defaults: Layer
    mistakes: Mistakes

    @cached_property
    def id(self) -> str:
        case = [self.case.label] if self.case else []
        swept = ["".join(choice.label.split()) for choice in self.swept.values()]
        return "/".join([self.outline.name, *case, *swept])

    @cached_property
    def swept_layer(self) -> Layer:
        return stack(choice.layer for choice in self.swept.values())

    @property
    def own_layers(self) -> tuple[Layer, ...]:
        return self.outline.layer, self.case.layer if self.case else {}, self.swept_layer

    @cached_property
    def own_layer(self) -> Layer:
        return stack(self.own_layers)

    @cached_property
    def layer(self) -> Layer:
        return stack([self.defaults, self.own_layer])

    def value(self, path: str) -> Value | None:
        """None when the key is unset."""
        value = self.layer.get(Key(path))
        return value if value and (value.is_bad or value.parsed is not None) else None

    def get(self, path: str, default: T) -> T | Any:
        value = self.value(path)
        return default if value is None or value.is_bad else value.parsed

    def section(self, section: str) -> dict[str, Any]:
        return {
            key.path.removeprefix(f"{section}."): value.parsed
            for key, value in self.layer.items()
            if key.client is None and is_under(key.path, section) and value.parsed is not None
        }

    def blame(self, paths: tuple[str, ...], text: str) -> None:
        """Reports at the first of these keys that the study sets."""
        found = [(path, value) for path in paths if (value := self.value(path))]
        if not any(value.is_bad for _, value in found):
            path, place = (found[0][0], found[0][1].place) if found else (paths[0], self.outline.place)
            self.mistakes.add(place, path, text)


def read_outline(node: Pairs, reader: LayerReader, mistakes: Mistakes) -> Outline:
    own = Pairs(node.place, {pair.key: pair for pair in node if pair.key in _OWN_KEYS})
    fields = values.Fields(own, _OWN_KEYS, mistakes)
    name = fields.require("name", values.name, "my-scenario")
    cases = fields.read("cases", lambda cases: _cases(cases, reader, mistakes))
    sweeps = fields.read("sweep", lambda sweep: _sweeps(sweep, reader, mistakes))
    layer = reader.read(node, _OWN_KEYS)
    return Outline(node.place, name or f"({node.place})", layer, cases or [], sweeps or {})


def expand(outline: Outline, defaults: Layer, mistakes: Mistakes) -> Iterator[Variant]:
    cases: list[Alternative | None] = [*outline.cases] or [None]
    for case in cases:
        for choices in product(*outline.sweeps.values()):
            yield Variant(outline, case, dict(zip(outline.sweeps, choices, strict=True)), defaults, mistakes)


def _cases(node: Node, reader: LayerReader, mistakes: Mistakes) -> list[Alternative]:
    cases = []
    for pair in values.pairs(node, "{eager: {producer.linger.ms: 0}}"):
        with mistakes.at(pair.place, f"cases.{pair.key}"):
            name = values.name(Scalar(pair.place, pair.key))
            cases.append(Alternative(name, reader.read(values.pairs(pair.value, "{producer.linger.ms: 0}"))))
    return cases


def _sweeps(node: Node, reader: LayerReader, mistakes: Mistakes) -> dict[str, list[Alternative]]:
    sweeps: dict[str, list[Alternative]] = {}
    swept: dict[Key, Place] = {}
    for pair in _dotted(values.pairs(node, "{partitions: [1, 6]}")):
        with mistakes.at(pair.place, f"sweep.{pair.key}"):
            choices = _choices(pair, reader)
            keys = {key for choice in choices for key in choice.layer}
            if again := keys & swept.keys():
                raise BadValueError(f"swept twice, first at {swept[again.pop()]}; remove one")
            swept |= dict.fromkeys(keys, pair.place)
            sweeps[pair.key] = choices
    return sweeps


def _dotted(node: Pairs, prefix: str = "") -> Iterator[Pair]:
    for pair in node:
        if isinstance(pair.value, Pairs) and pair.value.pairs:
            yield from _dotted(pair.value, f"{prefix}{pair.key}.")
        else:
            yield Pair(pair.place, prefix + pair.key, pair.value)


def _choices(pair: Pair, reader: LayerReader) -> list[Alternative]:
    if not isinstance(pair.value, Items) or not pair.value.items:
        raise BadValueError("a sweep takes a list of values, like [1, 6, 12]")
    choices: dict[str, Alternative] = {}
    for item in pair.value.items:
        label = values.text(Scalar(item.place, _label(pair.key, item)))
        if label in choices:
            raise BadValueError(f"{label!r} is listed twice; remove one", item.place)
        choices[label] = Alternative(label, reader.read([Pair(item.place, pair.key, item)]))
    return list(choices.values())


def _label(path: str, node: Node) -> str:
    if isinstance(node, Scalar):
        if re.fullmatch(NAMED_HEADER, path) and not node.is_null:
            return f"{len(values.unjudged_prose(node).encode())}B"
        return node.text or "null"
    if isinstance(node, Items):
        return ",".join(_label(path, item) for item in node.items) or "none"
    return ",".join(_label(f"{path}.{pair.key}", pair.value) for pair in node) or "none"
