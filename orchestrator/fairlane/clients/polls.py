"""Whether the work on one poll outlasts the time that a member has for it."""

from collections.abc import Mapping

from fairlane.clients.java_terms import as_number
from fairlane.clients.library import Library

_USUAL_RECORDS = 500


def poll_share(library: Library, terms: Mapping[str, str], work_s: float) -> float:
    """How much of its deadline a full poll takes. `terms` are the consumer's settings in Java's names."""
    deadline_ms = as_number(terms.get(library.settings.consume.poll_deadline, ""))
    return 1000 * _records(terms) * work_s / deadline_ms if deadline_ms else 0.0


def why_overlong(library: Library, terms: Mapping[str, str], work_s: float) -> str | None:
    if (share := poll_share(library, terms, work_s)) < 1:
        return None
    records, name = _records(terms), library.settings.consume.poll_deadline
    fewer = int(records / share / 2)
    return (
        f"the work on a poll of {records:,.0f} records takes {records * work_s:.3g} s, which outlasts its "
        f"{name} of {terms[name]}; {f'lower max.poll.records to {fewer}, or ' if fewer else ''}raise {name}"
    )


def _records(terms: Mapping[str, str]) -> float:
    return as_number(terms.get("max.poll.records", "")) or _USUAL_RECORDS
