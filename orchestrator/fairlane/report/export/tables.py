"""A table as CSV, JSON or Markdown, in which users' text stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from fairlane.common.text import printable

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# An underscore inside a word, as in msgs_per_s, starts no emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def markdown_text(text: str) -> str:
    """Text that renders as itself, on one line, in a paragraph or a table's cell."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text).strip())
    return _LIST_NUMBER.sub(r"\1\\\2", escaped).translate(_ENTITIES)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Escapes every cell. Null is an empty cell, and numbers are not rounded."""
    lines = [map(markdown_text, header), ["---"] * len(header), *(map(_markdown_cell, row) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def to_markdown(frame: pd.DataFrame) -> str:
    return markdown_table(list(frame.columns), _rows(frame))


def to_json(frame: pd.DataFrame) -> str:
    columns = list(frame.columns)
    objects = (json.dumps(dict(zip(columns, row, strict=True)), allow_nan=False) for row in _rows(frame))
    return "[\n" + ",\n".join(objects) + "\n]\n" if len(frame) else "[]\n"


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def to_csv(frame: pd.DataFrame) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(frame.columns)
    writer.writerows(map(_csv_cell, row) for row in _rows(frame))
    return text.getvalue()


FORMATS: dict[str, Callable[[pd.DataFrame], str]] = {"csv": to_csv, "json": to_json, "markdown": to_markdown}


def _rows(frame: pd.DataFrame) -> Iterable[tuple[object, ...]]:
    """Python's own values, with None for every kind of null."""
    return zip(*(map(_plain, frame[name].tolist()) for name in frame.columns), strict=True)


def _plain(value: object) -> object:
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _csv_cell(value: object) -> str:
    if isinstance(value, int | float):
        return _text(value)
    text = printable(_text(value))
    return f"'{text}" if _FORMULA.match(text) else text


def _markdown_cell(value: object) -> str:
    return _text(value) if isinstance(value, int | float) else markdown_text(_text(value))
