"""Figures, sizes and other people's words as text."""

import re
from collections.abc import Iterable

# Control codes, which a terminal would obey, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, shows_invisible: bool = False) -> str:
    """On one line, with each control code spelled out. A mistake in a key can also be a no-break space."""

    def spelled(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else found[0].encode("unicode_escape").decode()

    return re.sub("[^ -~]" if shows_invisible else _UNPRINTABLE, spelled, re.sub(r"[\t\r\n]+", " ", text))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def format_figure(value: float) -> str:
    """Whole from 100 up. Below that, three digits: a rate of 0.5 is not 0."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[object]) -> str:
    *most, last = [str(word) for word in words] or [""]
    return f"{', '.join(most)} and {last}" if most else last
