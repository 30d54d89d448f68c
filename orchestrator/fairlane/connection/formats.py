"""The syntaxes of settings files, each read into documents of plain keys and texts."""

import re
import warnings
from collections.abc import Iterator

import javaproperties
from ruamel.yaml import YAML, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from fairlane.clients.refusals import holds_secret
from fairlane.common.errors import BadValueError, Place
from fairlane.connection.settings import RawSetting

Document = list[RawSetting]

MOST_KEYS = 20_000
_MOST_LINES = 100_000
_DEEPEST = 32
_LONGEST_KEY = 200
_LARGEST_YAML = 256 * 1024
_TOO_MANY = f"the file passes the limit of {MOST_KEYS:,} keys; keep only Kafka's"
_NEXT_DOCUMENT = ("#---", "!---")
_KEY = re.compile(r"(%[\w,-]+\.)?[^\W\d][\w.\[\]-]*")
_USUAL_KEY = re.compile(r"[A-Za-z][a-z-]*(\.[a-z][A-Za-z_\[\]-]*)+|acks|retries|debug")
_LIKE_A_TOKEN = re.compile(r"(?=.*[0-9])[A-Za-z0-9]{12,}|[A-Za-z]{32,}")


def properties_documents(text: str, source: str) -> list[Document]:
    """Java's properties. Only Spring starts a new document at `#---`."""
    tidy = "\n".join(_joined(checked_lines(text, source)))
    documents: list[Document] = [[]]
    line = 1
    try:
        for item in javaproperties.parse(tidy):
            if isinstance(item, javaproperties.KeyValue):
                documents[-1].append(checked_pair(Place(source, line), item.key, item.value, documents[-1]))
            elif item.source.rstrip() in _NEXT_DOCUMENT:
                documents.append([])
            line += item.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise BadValueError("\\u starts an escape; write a backslash as \\\\", Place(source, line)) from None
    return documents


def conf_document(text: str, source: str) -> Document:
    """As librdkafka's tools read a file: name=value, with no escapes. A [section] prefixes its keys."""
    pairs: Document = []
    prefix = ""
    for number, line in enumerate((line.strip() for line in checked_lines(text, source)), 1):
        if section := re.fullmatch(r"\[([\w.-]+)\]", line):
            prefix = "" if section[1].lower() in ("default", "kafka") else f"{section[1]}."
        elif line and not line.startswith(("#", ";")):
            key, _, value = line.partition("=")
            pairs.append(checked_pair(Place(source, number), prefix + key, value, pairs))
    return pairs


def yaml_documents(text: str, source: str) -> list[Document]:
    """Nested keys are joined by dots, and a list's items are numbered, as Spring does. JSON is YAML too."""
    if len(text) > _LARGEST_YAML:
        raise BadValueError(f"YAML and JSON have a limit of {_LARGEST_YAML >> 10} KiB; cut it", Place(source))
    flattener = _Flattener(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            roots = list(YAML(typ="safe", pure=True).compose_all(text))
    except (YAMLError, RecursionError, ValueError, OverflowError, AssertionError) as error:
        # The parser's own words can quote a password.
        mark = error.problem_mark if isinstance(error, MarkedYAMLError) else None
        raise BadValueError(
            "not valid YAML; indent with spaces, remove any ```, and quote a value that starts with a sign",
            Place(source, mark.line + 1 if mark else 0),
        ) from None
    if any(not isinstance(root, nodes.MappingNode) and root.value for root in roots):
        raise BadValueError("this YAML holds no keys; write `key: value`, one a line", Place(source))
    return [list(flattener.pairs("", root, 0)) for root in roots if root.value]


def checked_lines(text: str, source: str) -> list[str]:
    lines = text.split("\n")
    if len(lines) > _MOST_LINES:
        raise BadValueError(f"the file passes the limit of {_MOST_LINES:,} lines; cut it", Place(source))
    if sum("=" in line or ":" in line for line in lines) > MOST_KEYS:
        raise BadValueError(_TOO_MANY, Place(source))
    return lines


def _joined(lines: list[str]) -> Iterator[str]:
    """Continued lines as one, then empty ones to keep the count. The parser's own joining is quadratic."""
    parts: list[str] = []
    for line in (*lines, ""):
        # A space after the backslash is invisible, and would end the value.
        line = line.strip(" \t\xa0")
        is_comment = not parts and line.startswith(("#", "!"))
        goes_on = not is_comment and (len(line) - len(line.rstrip("\\"))) % 2 == 1
        parts.append(line[:-1] if goes_on else line)
        if not goes_on:
            yield "".join(parts) + "\n" * (len(parts) - 1)
            parts = []


def checked_pair(place: Place, key: str, text: str, earlier: Document) -> RawSetting:
    key, text = key.strip(), text.strip()
    follows_secret = bool(earlier) and (earlier[-1].may_be_secret or holds_secret(earlier[-1].key))
    is_name = len(key) <= _LONGEST_KEY and (
        _USUAL_KEY.fullmatch(key)
        or (
            (_KEY.fullmatch(key) and text.strip("=") and not _LIKE_A_TOKEN.fullmatch(key))
            and not (follows_secret and key.isalnum())
        )
    )
    return RawSetting(place, key, text, may_be_secret=not is_name)


class _Flattener:
    def __init__(self, source: str) -> None:
        self._source = source
        self._visits = 0  # aliases can multiply a short file

    def pairs(self, key: str, node: nodes.Node, depth: int) -> Iterator[RawSetting]:
        place = self._visit(node, depth)
        if isinstance(node, nodes.ScalarNode):
            text = "" if node.tag == "tag:yaml.org,2002:null" else node.value.strip()
            yield RawSetting(
                place, key, text, may_be_secret=len(key) > _LONGEST_KEY or not _KEY.fullmatch(key)
            )
        elif isinstance(node, nodes.SequenceNode):
            for index, item in enumerate(node.value):
                yield from self.pairs(f"{key}[{index}]", item, depth + 1)
        else:
            for name, child in self._children(node, depth).items():
                dot = "." if key and not name.startswith("[") else ""
                yield from self.pairs(key + dot + name, child, depth + 1)

    def _children(self, node: nodes.Node, depth: int) -> dict[str, nodes.Node]:
        merged: dict[str, nodes.Node] = {}
        own: dict[str, nodes.Node] = {}
        for name, child in node.value if isinstance(node, nodes.MappingNode) else ():
            place = self._visit(name, depth)
            if isinstance(name, nodes.SequenceNode) and len(name.value) == 1:  # [linger.ms], without quotes
                name = nodes.ScalarNode(name.tag, f"[{name.value[0].value}]")
            if not isinstance(name, nodes.ScalarNode):
                raise BadValueError("this is a template, or a key that is no text; fill it in", place)
            if name.value in own:
                raise BadValueError("this key is given twice; remove one", place)
            if name.value != "<<":
                own[name.value] = child
                continue
            for source in child.value if isinstance(child, nodes.SequenceNode) else (child,):
                merged = self._children(source, depth + 1) | merged
        return merged | own

    def _visit(self, node: nodes.Node, depth: int) -> Place:
        place = Place(self._source, node.start_mark.line + 1)
        self._visits += 1
        if self._visits > 4 * MOST_KEYS:
            raise BadValueError(_TOO_MANY, place)
        if depth > _DEEPEST:
            raise BadValueError(f"nesting passes the limit of {_DEEPEST} levels; flatten it", place)
        return place
