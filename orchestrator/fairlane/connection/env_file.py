"""Environment variables in a file, as a shell or Compose reads them."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

from dotenv.parser import parse_stream

from fairlane.common.errors import BadValueError, Place
from fairlane.connection.formats import Document, checked_lines, checked_pair
from fairlane.connection.settings import RawSetting

_FILE_NAME = re.compile(r"\.env(rc|\..*)?|.*\.(env|sh)", re.IGNORECASE)
_OTHER_SYNTAX = (".properties", ".yml", ".yaml", ".json")
_EXPORT = re.compile(r"^[ \t]*export[ \t]+\w+=", re.MULTILINE)
_ASSIGNED_NAME = re.compile(r"^[ \t]*([\w.%\[\]-]+)[ \t]*[=:]", re.MULTILINE)
_SINGLE_QUOTED = re.compile(r"[^=]*=[ \t]*'")
_REFERENCE = re.compile(
    r"(?P<escape>\$\$|\\\$)"
    r"|\$(?P<bare>[A-Za-z_]\w*)"
    r"|\$\{(?P<name>[A-Za-z_]\w*)(?:(?P<operator>:?[-?])(?P<default>[^${}]*))?\}"
    r"|\$[({]"
)
_LONGEST_VALUE = 100_000  # variables that repeat each other can multiply a short file


def is_env_file(text: str, name: str) -> bool:
    if _EXPORT.search(text) or (_FILE_NAME.fullmatch(name) and not name.endswith(_OTHER_SYNTAX)):
        return True
    names = _ASSIGNED_NAME.findall(text)
    return bool(names) and all(re.fullmatch(r"[A-Z][A-Z0-9_]*", each) for each in names)


def env_document(text: str, source: str) -> Document:
    """A value can refer to a variable above it, or to one of the environment."""
    checked_lines(text, source)
    pairs: Document = []
    variables = ChainMap[str, str]({}, os.environ)
    for binding in parse_stream(io.StringIO(text)):
        original = binding.original.string
        blank_lines = original.removesuffix(original.lstrip()).count("\n")
        place = Place(source, binding.original.line + blank_lines)
        if binding.error:
            raise BadValueError("write NAME=value, one a line, and close each quote", place)
        if binding.key is None or binding.value is None:
            continue
        pair = checked_pair(place, binding.key, binding.value, pairs)
        pairs.append(pair if _SINGLE_QUOTED.match(original) else expanded(pair, variables))
        if pairs[-1].problem is None:
            variables[pair.key] = pairs[-1].text
    return list({pair.key: pair for pair in pairs}.values())


def expanded(pair: RawSetting, variables: Mapping[str, str]) -> RawSetting:
    """A reference with no value becomes the pair's problem, since only a key that is used must resolve."""
    length = len(pair.text)

    def value_of(reference: re.Match[str]) -> str:
        nonlocal length
        value = _value_of(reference, variables)
        length += len(value)
        if length > _LONGEST_VALUE:
            raise BadValueError(f"its value passes the limit of {_LONGEST_VALUE:,} characters; shorten it")
        return value

    try:
        return replace(pair, text=_REFERENCE.sub(value_of, pair.text))
    except BadValueError as error:
        return replace(pair, problem=str(error))


def _value_of(reference: re.Match[str], variables: Mapping[str, str]) -> str:
    if reference["escape"]:
        return "$"
    name, operator = reference["name"] or reference["bare"], reference["operator"]
    if name is None:
        raise BadValueError("only $NAME, ${NAME} and ${NAME:-default} are read here; write the value")
    value = variables.get(name)
    if (operator == "-" and value is None) or (operator == ":-" and not value):
        return reference["default"]
    if value is None:
        # What follows a bare $ can be the rest of a password.
        variable = f"the variable {name}" if reference["name"] else "the variable after its $"
        raise BadValueError(f"{variable} is not set; export it, or write $$ for a plain $")
    return value
