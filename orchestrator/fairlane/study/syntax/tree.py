"""YAML as a tree that knows its lines, and keeps each value as it was typed."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from fairlane.common.errors import BadValueError, Place
from fairlane.study import limits
from fairlane.study.syntax.mistakes import Mistakes

_NULLS = ("", "~", "null", "Null", "NULL")
_MERGE = "<<"


@dataclass(frozen=True)
class Scalar:
    place: Place
    text: str
    is_null: bool = False


@dataclass(frozen=True)
class Items:
    place: Place
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Pair:
    place: Place
    key: str
    value: "Node"


@dataclass(frozen=True)
class Pairs:
    place: Place
    pairs: dict[str, Pair] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs.values())

    def get(self, key: str) -> "Node | None":
        """None also for a null value."""
        pair = self.pairs.get(key)
        return None if pair is None or is_null(pair.value) else pair.value


Node = Scalar | Items | Pairs


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def parse(text: str, source: str, mistakes: Mistakes, *, numbered: bool = True) -> Node:
    """Raises BadValueError for what stops the reading, and records what does not."""
    builder = _Builder(text, source, mistakes, numbered)
    try:
        with warnings.catch_warnings(action="ignore"):
            return builder.document()
    except MarkedYAMLError as error:
        raise builder.syntax_error(error) from None
    except ReaderError as error:
        place = builder.place(text.count("\n", 0, error.position))
        raise BadValueError("not valid YAML: remove the control character", place) from None
    except BadValueError:
        raise
    except (YAMLError, ValueError, OverflowError, AssertionError):
        # ruamel.yaml lets these out for a bad escape such as "\UFFFFFFFF", or a bad %YAML line.
        raise BadValueError("not valid YAML: check its \\ escapes and % lines", Place(source)) from None


@dataclass(frozen=True)
class _Anchored:
    node: Node
    values: int
    text_bytes: int
    height: int


class _Builder:
    """Works from the parser's events, so that a limit ends the reading as soon as it is passed."""

    def __init__(self, text: str, source: str, mistakes: Mistakes, numbered: bool) -> None:
        self._text, self._source, self._mistakes, self._numbered = text, source, mistakes, numbered
        self._events: Iterator[events.Event] = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._text_bytes = 0

    def place(self, line_index: int) -> Place:
        return Place(self._source, line_index + 1 if self._numbered else 0)

    def document(self) -> Node:
        roots = (
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, events.DocumentStartEvent)
        )
        filled = (root for root in roots if not (isinstance(root, Scalar) and root.is_null and not root.text))
        first, second = next(filled, None), next(filled, None)
        if second is not None:
            raise BadValueError("a file holds one study; remove what follows `---`", second.place)
        return Scalar(self.place(0), "", is_null=True) if first is None else first

    def syntax_error(self, error: MarkedYAMLError) -> BadValueError:
        lines = self._text.split("\n")
        index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        if "\t" in lines[index]:
            fix = "use spaces, not tabs"
        elif lines[index].startswith("```"):
            fix = "remove the Markdown fence"
        elif error.context_mark and error.context_mark.line != index:
            fix = f"check the indentation, brackets and quotes from line {error.context_mark.line + 1} on"
        else:
            fix = "check the indentation, and put quotes around text that holds `: ` or starts with a sign"
        problem = re.sub(r"'[^']{12,}'", "text", error.problem or "")
        return BadValueError(f"not valid YAML: {problem}; {fix}", self.place(index))

    def _node(self, event: events.Event, depth: int) -> Node:
        place = self.place(event.start_mark.line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, place, depth)
        values, text_bytes = self._values, self._text_bytes
        self._count(place, 1, len(getattr(event, "value", "")), depth)
        if (tag := getattr(event, "tag", None)) and not tag.endswith(":str"):
            self._mistakes.add(
                place, "", "a study takes no YAML tags; put quotes around text that starts with !"
            )
        node: Node
        if isinstance(event, events.ScalarEvent):
            node = Scalar(place, event.value, is_null=not event.style and not tag and event.value in _NULLS)
        elif isinstance(event, events.SequenceStartEvent):
            node = Items(place, tuple(self._children(depth)))
        else:
            node = self._pairs(place, list(self._children(depth)))
        if anchor := getattr(event, "anchor", None):
            sizes = self._values - values, self._text_bytes - text_bytes
            self._anchors[anchor] = _Anchored(node, *sizes, _height(node))
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _alias(self, name: str, place: Place, depth: int) -> Node:
        if name not in self._anchors:
            # The name is left out, since it may be a password that starts with a star.
            raise BadValueError(
                "no finished anchor comes before this alias; add it, or quote the text", place
            )
        anchored = self._anchors[name]
        self._count(place, anchored.values, anchored.text_bytes, depth + anchored.height)
        return anchored.node

    def _count(self, place: Place, values: int, text_bytes: int, depth: int) -> None:
        self._values += values
        self._text_bytes += text_bytes
        if self._values > limits.VALUES or self._text_bytes > limits.TEXT_BYTES:
            raise BadValueError(
                f"with its aliases expanded, the study passes the limit of {limits.VALUES:,} values "
                f"or {limits.TEXT_BYTES >> 20} MiB; use sweeps, or split it",
                place,
            )
        if depth > limits.DEPTH:
            raise BadValueError(f"nesting passes the limit of {limits.DEPTH} levels; flatten it", place)

    def _pairs(self, place: Place, children: list[Node]) -> Pairs:
        merged: dict[str, Pair] = {}
        own: dict[str, Pair] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                self._mistakes.add(key.place, "", "a key must be plain text; put quotes around it")
            elif key.text == _MERGE:
                merged = self._merged(value) | merged
            elif key.text in own:
                first = own[key.text].place
                self._mistakes.add(key.place, key.text, f"given twice, first at {first}; remove one")
            else:
                own[key.text] = Pair(key.place, key.text, value)
        return Pairs(place, merged | own)

    def _merged(self, value: Node) -> dict[str, Pair]:
        merged: dict[str, Pair] = {}
        for source in value.items if isinstance(value, Items) else (value,):
            if isinstance(source, Pairs):
                merged = source.pairs | merged
            else:
                self._mistakes.add(source.place, _MERGE, "only maps can be merged; write `<<: *anchor`")
        return merged


def _height(node: Node) -> int:
    if isinstance(node, Scalar):
        return 0
    children = node.items if isinstance(node, Items) else [pair.value for pair in node]
    return 1 + max(map(_height, children), default=0)
