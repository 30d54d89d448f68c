"""Where clients did unequal work, by their effective settings in Java's names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairlane.analysis.cells import Cell
from fairlane.clients.java_terms import BATCHING
from fairlane.model.workload import Role

GUARANTEES_DIFFER = "guarantees-differ"

# Role, setting, and whether it changes what the client promises or the work that it does.
_WATCHED: tuple[tuple[Role, str, bool], ...] = (
    ("produce", "acks", True),
    ("produce", "enable.idempotence", True),
    ("produce", "compression.type", True),
    ("consume", "isolation.level", True),
    ("consume", "check.crcs", True),
    ("consume", "enable.auto.commit", True),
    ("consume", "commit", True),
    ("produce", "partitioner", False),
    ("produce", "linger.ms", False),
)
# The values that promise less than the setting can, the weakest last.
_WEAKER = {
    "acks": {"1": "acks=1", "0": "acks=0"},
    "enable.idempotence": {"false": "no idempotence"},
    "isolation.level": {"read_uncommitted": "read_uncommitted"},
    "check.crcs": {"false": "no CRC checks"},
    "commit": {"async": "async commits", "auto": "auto commits", "none": "no commits"},
}


@dataclass(frozen=True)
class Difference:
    role: Role
    setting: str
    values: dict[str, str]  # by client; one that does not report the setting is left out
    is_guarantee: bool


def differences(cells: Sequence[Cell]) -> list[Difference]:
    """Among the clients of one scenario."""
    found = []
    for role, setting, is_guarantee in _WATCHED:
        values = {cell.client: cell.common[role, setting] for cell in cells if (role, setting) in cell.common}
        if len(set(values.values())) > 1:
            found.append(Difference(role, setting, values, is_guarantee))
    # Said even where it holds for all, since it is then no library's batching that was measured.
    if any(("produce", BATCHING) in cell.common for cell in cells):
        values = {
            each.client: each.common.get(("produce", BATCHING), "the library's")
            for each in cells
            if each.common
        }
        found.append(Difference("produce", BATCHING, values, is_guarantee=False))
    return found


def unequal_guarantees(cell: Cell, baseline: Cell) -> list[str]:
    """Each as "acks 1 against all"."""
    return [f"{name} {ours} against {theirs}" for name, ours, theirs in _unequal(cell, baseline)]


def weaker_guarantees(cell: Cell, other: Cell) -> dict[str, str]:
    """By setting, where the first promises less, each as "no idempotence"."""
    return {
        name: _WEAKER[name][ours]
        for name, ours, theirs in _unequal(cell, other)
        if _weakness(name, ours) > _weakness(name, theirs)
    }


def _weakness(setting: str, value: str) -> int:
    weaker = list(_WEAKER.get(setting, ()))
    return weaker.index(value) if value in weaker else -1


def _unequal(cell: Cell, other: Cell) -> Iterator[tuple[str, str, str]]:
    """A setting that one side does not report is unknown, not different."""
    for role, setting, is_guarantee in _WATCHED:
        ours, theirs = cell.common.get((role, setting)), other.common.get((role, setting))
        if is_guarantee and ours is not None and theirs is not None and ours != theirs:
            yield setting, ours, theirs


def flags_between(cell: Cell, baseline: Cell) -> list[str]:
    unequal = {GUARANTEES_DIFFER} if unequal_guarantees(cell, baseline) else set()
    return sorted(cell.flags | baseline.flags | unequal)


def guarantee_note(client: str, found: Sequence[Difference]) -> str:
    """What raises the flag on this client's trials, or nothing."""
    return "; ".join(
        f"{difference.setting} is "
        + ", ".join(f"{value} for {name}" for name, value in difference.values.items())
        for difference in found
        if difference.is_guarantee and client in difference.values
    )
