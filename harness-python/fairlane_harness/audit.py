"""What became of each record since the last report."""

from collections import deque

from fairlane_harness.drivers.base import Report

_noted: deque[tuple[str, int, int]] = deque()  # outcome, instance, sequence
note = _noted.append


def audited(report: Report, instance: int, sequence: int) -> Report:
    """Notes the record's outcome before the report counts it."""

    def note_and_report(error: object, message: object) -> None:
        note(("acknowledged" if error is None else f"failed: {_kind_of(error)}", instance, sequence))
        report(error, message)

    return note_and_report


def take_ranges() -> dict[str, list[list[int]]]:
    """By outcome, each range as its instance, its first sequence number and its length."""
    found: dict[str, list[list[int]]] = {}
    for outcome, instance, sequence in sorted(_noted.popleft() for _ in range(len(_noted))):
        ranges = found.setdefault(outcome, [])
        if ranges and ranges[-1][0] == instance and ranges[-1][1] + ranges[-1][2] == sequence:
            ranges[-1][2] += 1
        else:
            ranges.append([instance, sequence, 1])
    return found


def _kind_of(error: object) -> str:
    """confluent-kafka has one class for all its errors, and each has a name."""
    name = getattr(error, "name", None)
    return str(name()) if callable(name) else type(error).__name__
