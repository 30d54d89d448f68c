"""The page of fields: each object of the schemas as a table."""

import json
from collections.abc import Collection, Iterator
from typing import get_args

from pydantic import BaseModel

from fairlane.clients.hypotheses import Bounds, Hypothesis
from fairlane.clients.library_file import LibraryFile, OptionFile
from fairlane.clients.settings_map import Changes, Need, Partitioner, RoleMap, Rule, SettingsMap
from fairlane.clients.tuning_space import Range, TuningSpace
from fairlane.clients.usage import ApiSection, LibraryUsage, UsersName
from fairlane.protocol.messages import Counts, Instance, Order, Output, Reply, Transaction, WindowRecords
from fairlane.reference.schemas import Schema

_HEAD = """# Fields of library.yaml and the harness protocol

`make reference` writes this page from the code, with the JSON Schemas of a
[library](../schemas/library.json), the [protocol](../schemas/protocol.json) and a
[study](../schemas/study.json). `fairlane schema NAME` prints them too.
[Your own library](../own-library.md) and [the protocol](../harness-protocol.md) say how the parts
work together.
"""
_LIBRARY_PARTS: dict[type[BaseModel], str] = {
    LibraryFile: "The file",
    OptionFile: "An option",
    SettingsMap: "A settings map",
    Changes: "Changes to a map",
    Partitioner: "A map's partitioner",
    RoleMap: "A role's map",
    Rule: "A rule",
    Need: "A need",
    Hypothesis: "A hypothesis",
    Bounds: "The bounds",
    TuningSpace: "A tuning space",
    Range: "A range",
    LibraryUsage: "A library's usage",
    UsersName: "A name that users write",
    ApiSection: "A block",
}
_PROTOCOL_PARTS: dict[type[BaseModel], str] = {
    Instance: "An instance",
    Transaction: "A transaction",
    Output: "An output",
    Counts: "The counts",
    WindowRecords: "A tally",
}
_TITLES = {model.__name__: title for model, title in (_LIBRARY_PARTS | _PROTOCOL_PARTS).items()}
_TUPLES = {2: "pair", 3: "triple"}
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}


def fields_page() -> str:
    chapters = {
        "library.yaml": _LIBRARY_PARTS,
        "Messages to the harness": [*get_args(Order), Instance, Transaction, Output],
        "Messages from the harness": [*get_args(Reply), Counts, WindowRecords],
    }
    lines = [_HEAD]
    for title, models in chapters.items():
        lines += [f"## {title}\n", *(line for model in models for line in _section(model))]
    return "\n".join(lines)


def _section(model: type[BaseModel]) -> Iterator[str]:
    schema = model.model_json_schema()
    fields = dict(schema["properties"])
    kind = fields.pop("type", {}).get("const")
    has_counts = issubclass(model, Counts) and model is not Counts
    yield f"### {f'`{kind}`' if kind else _TITLES[model.__name__]}\n"
    yield (
        _one_line(schema["description"])
        + (" It holds [the counts](#the-counts)." if has_counts else "")
        + "\n"
    )
    if rows := [name for name in fields if not (has_counts and name in Counts.model_fields)]:
        yield "| Key | Type | Default | Meaning |\n|---|---|---|---|"
        yield from (_row(name, fields[name], schema.get("required", ())) for name in rows)
        yield ""


def _row(name: str, field: Schema, required: Collection[str]) -> str:
    default = field.get("default")
    is_telling = default not in (None, "", []) and not isinstance(default, dict)
    shown = "required" if name in required else f"`{json.dumps(default)}`" if is_telling else ""
    return f"| `{name}` | {_type_of(field)} | {shown} | {_one_line(field['description'])} |"


def _type_of(field: Schema) -> str:
    if "$ref" in field:
        title = _TITLES[field["$ref"].rpartition("/")[2]].lower()
        return f"[{title}](#{title.replace(' ', '-').replace(chr(39), '')})"
    if "anyOf" in field:
        kinds = [
            _type_of(each) for each in field["anyOf"] if each.get("type") != "null" or "default" not in field
        ]
        return "value" if {"text", "number"} <= set(kinds) else " or ".join(kinds)
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if field["type"] == "array":
        return f"list of {_type_of(field['items'])}" if "items" in field else _TUPLES[field["maxItems"]]
    if field["type"] == "object":
        inner, names = field.get("additionalProperties"), field.get("propertyNames")
        start = f"map from {_type_of(names)}" if names else "map"
        return f"{start} to {_type_of(inner)}" if isinstance(inner, dict) else start
    return _WORDS.get(field["type"], str(field["type"]))


def _one_line(text: str) -> str:
    return " ".join(text.split())
