"""A Go program's durations: text such as 1m30s, or the nanoseconds that JSON and YAML hold."""

import re
from fractions import Fraction

from fairlane.clients.java_terms import as_text
from fairlane.common.errors import BadValueError

_NS_IN_MS = 1_000_000
_UNITS = {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000} | {
    unit: ms * _NS_IN_MS for unit, ms in {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}.items()
}
_NUMBER = r"[0-9]{1,19}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}"
_PART = re.compile(rf"({_NUMBER})({'|'.join(_UNITS)})")


def milliseconds(text: str, *, could_be_unmarshalled: bool) -> str:
    """A bare number is taken only where its unit is clear.

    No service waits a whole million of milliseconds, so that is nanoseconds. In a file that Go cannot
    unmarshal, a smaller one is milliseconds, as everywhere else in fairlane.
    """
    if re.fullmatch(_NUMBER, text):
        number = Fraction(text)
        if number % _NS_IN_MS == 0:
            return str(number // _NS_IN_MS)
        if could_be_unmarshalled or number > _NS_IN_MS:
            raise BadValueError(
                f"Go reads {text} as nanoseconds, but a service may take it for milliseconds; "
                f"write {text}ns or {text}ms"
            )
        return text
    parts = _PART.findall(text[:100])
    if not parts or "".join(map("".join, parts)) != text:
        raise BadValueError("takes a Go duration; write it like 15ms or 1m30s, with no quotes or comment")
    return as_text(float(sum(Fraction(number) * _UNITS[unit] for number, unit in parts) / _NS_IN_MS))
