"""Help for a name that is not known."""

from collections.abc import Iterable
from difflib import get_close_matches

from fairlane.common.redaction import without_credentials

_LONGEST_SHOWN = 60
_MOST_LISTED = 24


def quoted(text: str) -> str:
    """A user's text, short and with control characters escaped, so that it is safe on a terminal."""
    text = without_credentials(text)
    return repr(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "...")


def suggest(name: str, known: Iterable[str]) -> str:
    choices = list(known)
    if nearest := get_close_matches(name[:_LONGEST_SHOWN].lower(), choices, n=1):
        return f"did you mean {nearest[0]!r}?"
    if not choices:
        return "there are none to choose from"
    return f"choose from {', '.join(choices[:_MOST_LISTED])}{', ...' if len(choices) > _MOST_LISTED else ''}"
