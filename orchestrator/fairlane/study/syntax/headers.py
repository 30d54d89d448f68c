"""Named headers. Nothing tells a tenant's name from a token, so only a value's length is kept."""

import base64
import hashlib
import re

from fairlane.common.errors import BadValueError
from fairlane.protocol.messages import STAMP_HEADER
from fairlane.study import limits
from fairlane.study.syntax import values
from fairlane.study.syntax.tree import Node

NAMED_HEADER = r"headers\.(?!(?:count|size)$).+"  # as a scenario's dotted key
_WIDE_CHARACTERS = {2: "\u00e9", 3: "\u20ac", 4: "\U0001f4e8"}  # by their bytes in UTF-8


def name_refusal(name: str) -> str | None:
    if name == STAMP_HEADER or re.fullmatch(r"h[0-9]+", name):
        return "fairlane uses this name for a header of its own; choose another"
    return None


def read_value(name: str, node: Node) -> str:
    if not 0 < len((typed := values.unjudged_prose(node)).encode()) <= limits.HEADER_BYTES:
        raise BadValueError(f"a header's value has 1 to {limits.HEADER_BYTES:,} bytes; change it")
    return stand_in(name, typed)


def stand_in(name: str, typed: str) -> str:
    """As many bytes, which compress no better than a token. A stand-in's own stand-in is the same text."""
    filler = base64.b64encode(hashlib.shake_128(name.encode()).digest(len(typed))).decode()
    return "".join(
        _WIDE_CHARACTERS.get(len(char.encode()), plain) for char, plain in zip(typed, filler, strict=False)
    )
