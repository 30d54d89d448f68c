"""Readers that turn one node of the tree into a checked value, or raise BadValueError."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from fairlane.clients import OptionSpec
from fairlane.clients.library_file import SAFE_WORD
from fairlane.clients.refusals import holds_secret
from fairlane.clients.settings_map import is_from
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError
from fairlane.common.redaction import holds_credentials, holds_token
from fairlane.common.sizes import format_size
from fairlane.model.metrics import Metric
from fairlane.model.study import Option
from fairlane.study import limits
from fairlane.study.syntax import units, values
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Items, Node, Pairs, Scalar, is_null

T = TypeVar("T")
Reader = Callable[[Node], T]

SWITCH_WORDS = dict.fromkeys(("true", "yes", "on"), "true") | dict.fromkeys(("false", "no", "off"), "false")
_CONTROL = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
LOOKS_SECRET = "this looks like a secret, and would be stored with the results; remove it"


def prose(node: Node) -> str:
    """Text that may run over several lines. Every value of a study but a header's is read through here."""
    if holds_token(typed := unjudged_prose(node)):
        raise BadValueError(LOOKS_SECRET, node.place)
    return typed


def unjudged_prose(node: Node) -> str:
    """For a value that is never stored."""
    if not isinstance(node, Scalar):
        raise BadValueError(f"expected one value, not a {'list' if isinstance(node, Items) else 'map'}")
    if node.is_null:
        raise BadValueError("has no value; give it one", node.place)
    _refuse_control(re.sub(r"[\n\t]", "", node.text))
    return node.text.strip()


def text(node: Node) -> str:
    return _refuse_control(prose(node))


def public_text(node: Node) -> str:
    """For a value that is passed on as it is, and stored."""
    if holds_credentials(typed := text(node)):
        raise BadValueError(LOOKS_SECRET)
    return typed


def _refuse_control(typed: str) -> str:
    if _REORDERING.search(typed) or any(unicodedata.category(char) in _CONTROL for char in typed):
        raise BadValueError("holds a control character or a line break; remove it")
    return typed


def is_word(node: Node, word: str) -> bool:
    return isinstance(node, Scalar) and node.text.strip().lower() == word


def name(node: Node) -> str:
    typed = text(node)
    if not 0 < len(typed) <= limits.NAME_LENGTH:
        raise BadValueError(f"a name has 1 to {limits.NAME_LENGTH} characters; change it")
    return typed


def version(node: Node) -> str:
    typed = text(node)
    if not re.fullmatch(SAFE_WORD, typed):
        raise BadValueError(f"{quoted(typed)} is not a version; write it like 4.3.1")
    return typed


def switch(node: Node) -> bool:
    typed = text(node)
    if typed.lower() not in SWITCH_WORDS:
        raise BadValueError(f"{quoted(typed)} is not true or false; write one of them")
    return SWITCH_WORDS[typed.lower()] == "true"


@dataclass(frozen=True)
class Choice:
    """A reader that can tell its choices, for the JSON Schema."""

    choices: tuple[str, ...]
    synonyms: Mapping[str, str]

    def __call__(self, node: Node) -> str:
        typed = text(node)
        chosen = self.synonyms.get(typed.lower(), typed.lower())
        if chosen not in self.choices:
            raise BadValueError(f"{quoted(typed)} is not allowed here; choose from {', '.join(self.choices)}")
        return chosen


def choice(*choices: str, synonyms: Mapping[str, str] | None = None) -> Reader[str]:
    return Choice(choices, synonyms or {})


_Number = TypeVar("_Number", int, float)


def bounded(
    parse: Callable[[str], _Number], least: float, most: float, show: Callable[[float], str]
) -> Reader[_Number]:
    def read(node: Node) -> _Number:
        typed = text(node)
        if not least <= (value := parse(typed)) <= most:
            raise BadValueError(f"{quoted(typed)} is beyond the limits; give {show(least)} to {show(most)}")
        return value

    return read


def count(least: int, most: int) -> Reader[int]:
    return bounded(units.parse_count, least, most, "{:,}".format)


def size(least: int, most: int = 2**50) -> Reader[int]:
    return bounded(units.parse_size, least, most, format_size)


def seconds(least: float) -> Reader[float]:
    return bounded(units.parse_seconds, least, limits.LONGEST_S, "{:g}s".format)


def whole_ms(least: int, most: int) -> Reader[int]:
    def read(node: Node) -> int:
        time_s = bounded(units.parse_seconds, least / 1000, most / 1000, lambda s: f"{1000 * s:g}ms")(node)
        if round(1000 * time_s, 6) % 1:
            raise BadValueError("takes whole milliseconds; round it")
        return round(1000 * time_s)

    return read


def number(node: Node) -> float:
    return units.parse_number(text(node))


def figure(metric: Metric) -> Reader[float]:
    """A limit on a metric."""
    return bounded(
        lambda typed: units.parse_figure(typed, metric),
        0.001,
        3_600_000 if metric.unit == "ms" else limits.RATE,
        lambda bound: f"{bound:,.10g} {metric.unit}",
    )


def list_of(read: Reader[T]) -> Reader[list[T]]:
    """One value alone counts as a list of one."""
    return lambda node: [read(item) for item in (node.items if isinstance(node, Items) else (node,))]


def pairs(node: Node, example: str) -> Pairs:
    if isinstance(node, Pairs):
        return node
    if is_null(node):
        return Pairs(node.place)
    raise BadValueError(f"expected keys with values, like {example}", node.place)


def unknown_key(key: str, known: Collection[str]) -> str:
    if re.match(r"[\w.]+[:=]", key):
        return "unknown key; write `key: value`, with a colon and then a space"
    return f"unknown key; {suggest(key, known)}"


class Fields:
    """A map with fixed keys. A bad value is recorded, and then reads as absent."""

    def __init__(self, node: Pairs, known: Collection[str], mistakes: Mistakes, prefix: str = "") -> None:
        self.node, self._mistakes, self._prefix = node, mistakes, prefix
        for pair in node:
            if pair.key not in known:
                mistakes.add(pair.place, prefix + pair.key, unknown_key(pair.key, known))

    def read(self, key: str, read: Reader[T]) -> T | None:
        if (node := self.node.get(key)) is not None:
            with self._mistakes.at(self.node.pairs[key].place, self._prefix + key):
                return read(node)
        return None

    def require(self, key: str, read: Reader[T], example: str) -> T | None:
        if self.node.get(key) is None:
            self._mistakes.add(self.node.place, self._prefix + key, f"is missing; add `{key}: {example}`")
        return self.read(key, read)


def exact_fields(node: Pairs, keys: tuple[str, ...], example: str) -> list[Node]:
    """The values of a small map that needs all of its keys."""
    for pair in node:
        if pair.key not in keys:
            raise BadValueError(f"{quoted(pair.key)} is an {unknown_key(pair.key, keys)}", pair.place)
    if len(node.pairs) < len(keys):
        raise BadValueError(f"needs {' and '.join(keys)}; write it like {example}")
    return [node.pairs[key].value for key in keys]


_LARGEST = 2**31 - 1


def read_option(spec: OptionSpec, node: Node) -> Option:
    if spec.choices:
        return values.choice(*spec.choices)(node)
    if spec.longest_ms is not None:
        return values.whole_ms(spec.least or 0, spec.longest_ms)(node)
    if spec.oldest:
        version = values.version(node)
        if not (version[0].isdigit() and is_from(version, spec.oldest)):
            raise BadValueError(f"the harness cannot be built on {version}; choose {spec.oldest} or later")
        return version
    match spec.default:
        case bool():
            return values.switch(node)
        case int():
            return values.count(-_LARGEST if spec.least is None else spec.least, _LARGEST)(node)
        case float():
            return values.number(node)
        case list():
            words = (
                values.text(node).split() if isinstance(node, Scalar) else values.list_of(values.text)(node)
            )
            return [_without_secret(word) for word in words]
    return values.version(node) if spec.use == "toolchain" else _without_secret(values.text(node))


def _without_secret(word: str) -> str:
    if holds_credentials(word) or any(
        holds_secret(name) for name in re.findall(r"(?<![\w.-])([\w.-]+)=", word)
    ):
        raise BadValueError(values.LOOKS_SECRET)
    return word
