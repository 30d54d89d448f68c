"""The three JSON Schemas."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import TypeAdapter

from fairlane.clients import builtin_libraries
from fairlane.clients.library_file import LibraryFile
from fairlane.model.metrics import COUNTS, JUDGED, METRICS
from fairlane.protocol.messages import Order, Reply
from fairlane.study.expand.claims import CLAIM_KEYS
from fairlane.study.expand.client_list import CLIENT_KEYS
from fairlane.study.loading import TOP_KEYS
from fairlane.study.syntax import keys, values
from fairlane.study.syntax.layers import is_under

Schema = dict[str, Any]


_FITTED = ("want", "at_most")


def study_schema() -> Schema:
    """Keys alone, for completion in editors. Values are left to `run --dry-run`, which knows units."""
    paths = sorted({*keys.READERS, *keys.SECTIONS})
    of_client = [path for path in paths if path.partition(".")[0] in keys.CLIENT_SECTIONS]
    client_names = {"anyOf": [_suggesting(builtin_libraries()), {"additionalProperties": _ref("client")}]}
    per_client = {"per_client": {"additionalProperties": _section("", of_client)}}
    own = {"name": {}, "cases": {"additionalProperties": _ref("defaults")}, "sweep": {"type": "object"}}
    top = {
        "clients": {
            "anyOf": [{"type": "array", "items": client_names}, {"not": {"type": "array"}, **client_names}]
        },
        "broker": _ref("broker"),
        "defaults": _ref("defaults"),
        "scenarios": {
            "type": "array",
            "items": _section("", paths, per_client | own) | {"required": ["name"]},
        },
        "claims": {"items": _closed({name: {} for name in CLAIM_KEYS} | {"metric": _suggesting(METRICS)})},
        "gate": _closed({name: {} for name in (*JUDGED, *COUNTS)}),
    }
    library = {"library": _suggesting(builtin_libraries())}
    definitions = {name: _section(f"{name}.", paths) for name in sorted(keys.SECTIONS)} | {
        "defaults": _section("", paths, per_client),
        "client": _section("", of_client, {name: {} for name in CLIENT_KEYS} | library),
    }
    properties = {name: top.get(name, {}) for name in TOP_KEYS}
    return _closed(properties) | {
        "type": "object",
        "required": ["clients", "scenarios"],
        "$defs": definitions,
    }


def _section(prefix: str, paths: list[str], more: Schema | None = None) -> Schema:
    """A key can be written nested or dotted, so each path under the prefix is a property."""
    section = prefix.removesuffix(".")
    if section in keys.OPEN_SECTIONS:
        return {"type": ["object", "null"]}
    properties = {path.removeprefix(prefix): _value(path) for path in paths if path.startswith(prefix)}
    fitted: Schema = {name: {} for name in _FITTED if section in keys.SHORTHANDS}
    open_names = [
        name.removeprefix(prefix) for name in keys.OPEN_SECTIONS if not prefix or is_under(name, section)
    ]
    open_names += ["per_client"] if "per_client" in (more or {}) else []
    patterns: Schema = {f"^{re.escape(name)}\\.": {} for name in open_names}
    return _closed(properties | fitted | (more or {})) | ({"patternProperties": patterns} if patterns else {})


def _value(path: str) -> Schema:
    if path in keys.SECTIONS:
        return _ref(path)
    reader = keys.READERS[path]
    return _suggesting(reader.choices) if isinstance(reader, values.Choice) else {}


def _suggesting(choices: Iterable[str]) -> Schema:
    """No `enum` alone: letter case is free, and numbers need no quotes."""
    return {"anyOf": [{"enum": list(choices)}, {"type": ["string", "number", "boolean", "null"]}]}


def _closed(properties: Schema) -> Schema:
    return {"properties": properties, "additionalProperties": False}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


SCHEMAS: dict[str, Callable[[], Schema]] = {
    "study": study_schema,
    "library": LibraryFile.model_json_schema,
    "protocol": lambda: TypeAdapter(Order | Reply).json_schema(),
}


def schema_text(name: str) -> str:
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | SCHEMAS[name]() | {"title": f"fairlane {name}"}, indent=1) + "\n"
