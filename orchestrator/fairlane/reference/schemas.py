"""The three JSON Schemas."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from fairlane.clients.library_file import LibraryFile
from fairlane.protocol.messages import Order, Reply
from fairlane.reference.study_schema import study_schema

Schema = dict[str, Any]

SCHEMAS: dict[str, Callable[[], Schema]] = {
    "study": study_schema,
    "library": LibraryFile.model_json_schema,
    "protocol": lambda: TypeAdapter(Order | Reply).json_schema(),
}


def schema_text(name: str) -> str:
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | SCHEMAS[name]() | {"title": f"fairlane {name}"}, indent=1) + "\n"
