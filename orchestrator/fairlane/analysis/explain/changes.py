"""Changes to a client's settings: what they do to its entry, and how they are written down."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairlane.analysis.candidates import Edit, edit_lines, edited_entry, with_its_unit
from fairlane.analysis.explain.gaps import Side
from fairlane.clients.promises import changes_promise
from fairlane.model.explanation import LimitKind
from fairlane.model.study import Entry
from fairlane.model.workload import Commit, Role


@dataclass(frozen=True)
class Change:
    """One setting, which may take several of the library's."""

    label: str
    edits: tuple[Edit, ...] = ()
    is_promise: bool = False
    is_reset: bool = False  # of something that the study set and the other client has no word for
    symptoms: frozenset[LimitKind] = frozenset()  # that it is meant to cure
    commit: Commit | None = None  # another way to commit, which its edits go with
    outstanding: int | None = None  # another limit on unacknowledged records; 0 for none

    @property
    def can_be_made(self) -> bool:
        return bool(self.edits or self.usage)

    @property
    def usage(self) -> dict[str, Commit | int]:
        """What the application itself does differently, by the entry's keys."""
        keys: dict[str, Commit | int | None] = {"commit": self.commit, "outstanding": self.outstanding}
        return {key: value for key, value in keys.items() if value is not None}


def edits_of(changes: Sequence[Change]) -> list[Edit]:
    return [edit for change in changes for edit in change.edits]


def changed_entry(side: Side, changes: Sequence[Change]) -> Entry:
    return edited_entry(side.entry, edits_of(changes), side.library).model_copy(update=_usage_of(changes))


def _usage_of(changes: Sequence[Change]) -> dict[str, Commit | int]:
    return {key: value for change in changes for key, value in change.usage.items()}


def touches_promise(side: Side, role: Role, values: Mapping[str, str | None]) -> bool:
    library = side.library(role)
    return library is not None and changes_promise(library, role, side.effective(role), values)


def settings_of(changes: Sequence[Change]) -> dict[str, str | None]:
    usage = ((key, str(value or "unlimited")) for key, value in _usage_of(changes).items())
    return dict([*usage, *((edit.key, edit.text) for edit in edits_of(changes))])


def named(side: Side, changes: Sequence[Change]) -> str:
    return ", ".join(
        f"the default {key}" if text is None else f"{key}={with_its_unit(key, text, side.units)}"
        for key, text in settings_of(changes).items()
    )


def paste_lines(side: Side, changes: Sequence[Change]) -> Iterator[str]:
    if (most := _usage_of(changes).get("outstanding")) is not None:
        yield f"# {side.name}, in the application: " + (
            f"wait only at {most} unacknowledged records" if most else "send without waiting for the answers"
        )
    yield from edit_lines(side.name, edits_of(changes), side.units)
