"""Plain text for a terminal, a pipe or a CI log. It has no markup, so no name can be taken for any."""

import os
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO

from rich.cells import cell_len

from fairlane.common.text import printable
from fairlane.model.trial import FLAGS

_INDENT = "  "


def prose(text: str, depth: int = 0) -> list[str]:
    indent = _INDENT * depth
    return textwrap.wrap(
        printable(text),
        _width(),
        initial_indent=indent,
        subsequent_indent=indent + _INDENT * bool(depth),
        break_long_words=False,
        break_on_hyphens=False,
    )


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Aligned rows. Nothing is cut: where they are too wide, each row's name gets a line of its own."""
    cells = [[printable(cell) for cell in row] for row in rows]
    lines = _aligned(cells, right)
    if max(map(cell_len, lines)) <= _width():
        return lines
    figures = _aligned([["", *row[1:]] for row in cells], right)
    return [
        line
        for row, rest in zip(cells, figures, strict=True)
        for line in (_INDENT + row[0], rest)
        if line.strip()
    ]


def write_sections(sections: Iterable[Iterable[str]]) -> None:
    """With an empty line between those that hold anything."""
    filled = [lines for lines in map(list, sections) if lines]
    write_lines([line for lines in filled for line in ("", *lines)][1:])


def flag_legend(flags: Collection[str]) -> list[str]:
    lines = [line for flag in FLAGS if flag in flags for line in prose(f"{flag}: {FLAGS[flag]}", 1)]
    return ["Flags", *lines] if lines else []


def write_lines(lines: Iterable[str], stream: TextIO | None = None) -> None:
    write_text("".join(f"{line}\n" for line in lines), stream)


def write_text(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. The exit code must still be the gate's, or the run's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _aligned(rows: list[list[str]], right: Collection[int]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            gaps[index] + cell if index in right else cell + gaps[index] for index, cell in enumerate(row)
        ]
        lines.append((_INDENT + "  ".join(padded)).rstrip())
    return lines


def _width() -> int:
    return max(40, shutil.get_terminal_size().columns)
