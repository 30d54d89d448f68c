"""A user's own payloads: one message a line, sent byte for byte."""

import json
from codecs import BOM_UTF8


def payload_lines(content: bytes) -> list[bytes]:
    lines = (line.removesuffix(b"\r") for line in content.removeprefix(BOM_UTF8).split(b"\n"))
    return [line for line in lines if line]


def key_of(line: bytes, field: str) -> bytes:
    """A text in UTF-8, or a number as it is written. Dots lead into nested objects. Raises ValueError."""
    try:
        value = json.loads(line.decode(), parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON in UTF-8") from None
    for name in [field] if isinstance(value, dict) and field in value else field.split("."):
        if not isinstance(value, dict) or name not in value:
            raise ValueError("has no such field")
        value = value[name]
    if not isinstance(value, str) or not value:
        raise ValueError("has no text or number in that field")
    return value.encode(errors="replace")
