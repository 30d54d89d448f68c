"""Changes to a client's settings: what they do to its entry, and how they are written down."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairlane.analysis.explain.gaps import Side
from fairlane.clients import in_java_terms
from fairlane.clients.java_terms import CODEC, IDEMPOTENCE, IN_FLIGHT, MOST_IN_FLIGHT, as_number
from fairlane.model.explanation import LimitKind
from fairlane.model.study import Commit, Entry, Option, Role

# A change to any of these is never offered as a fix.
_PROMISES = ("acks", IDEMPOTENCE, CODEC, "retries", "check.crcs", "isolation.level", "enable.auto.commit")
_OWNERS = {"produce": "producer", "consume": "consumer"}


@dataclass(frozen=True)
class Edit:
    role: Role | None  # None: an option of the harness
    name: str
    value: Option | None  # None: back to the default
    then: str | None = None  # that default, where it is known

    @property
    def key(self) -> str:
        return self.name if self.role else f"options.{self.name}"

    @property
    def text(self) -> str | None:
        return self.then if self.value is None else as_written(self.value)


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


def as_written(value: Option) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def edits_of(changes: Sequence[Change]) -> list[Edit]:
    return [edit for change in changes for edit in change.edits]


def changed_entry(side: Side, changes: Sequence[Change]) -> Entry:
    settings = {role: dict(given) for role, given in side.entry.settings.items()}
    options = dict(side.entry.options)
    for edit in edits_of(changes):
        if edit.role is None:
            options.pop(edit.name, None)
            options |= {} if edit.value is None else {edit.name: edit.value}
        elif library := side.library(edit.role):
            main = library.settings.main_name
            others = {name: each for name, each in settings[edit.role].items() if main(name) != edit.name}
            settings[edit.role] = others | ({} if edit.value is None else {edit.name: str(edit.value)})
    return side.entry.model_copy(update={"settings": settings, "options": options, **_usage_of(changes)})


def _usage_of(changes: Sequence[Change]) -> dict[str, Commit | int]:
    return {key: value for change in changes for key, value in change.usage.items()}


def touches_promise(side: Side, role: Role, values: Mapping[str, str | None]) -> bool:
    """By meaning, whatever the library calls them. A value of None is the library's default."""
    if not (library := side.library(role)):
        return False
    before = side.effective(role)
    after = {name: value for name, value in (before | dict(values)).items() if value is not None}
    old, new = (in_java_terms(library, role, settings) for settings in (before, after))
    if any(old.get(name) != new.get(name) for name in _PROMISES):
        return True
    # Idempotence bounds the requests in flight, so a client cannot have the one without the other.
    rule, own = library.settings.rule(role, IN_FLIGHT), library.settings.native_names(role, IN_FLIGHT)
    asked = as_number(values.get(own[0]) or "") if own else None
    if rule is None or asked is None or old.get(IDEMPOTENCE) != "true":
        return False
    return bool(rule.idempotent_only) or asked > MOST_IN_FLIGHT


def settings_of(changes: Sequence[Change]) -> dict[str, str | None]:
    usage = ((key, str(value or "unlimited")) for key, value in _usage_of(changes).items())
    return dict([*usage, *((edit.key, edit.text) for edit in edits_of(changes))])


def named(changes: Sequence[Change]) -> str:
    return ", ".join(
        f"the default {key}" if text is None else f"{key}={text}"
        for key, text in settings_of(changes).items()
    )


def paste_lines(side: Side, changes: Sequence[Change]) -> Iterator[str]:
    edits = edits_of(changes)
    if (most := _usage_of(changes).get("outstanding")) is not None:
        yield f"# {side.name}, in the application: " + (
            f"wait only at {most} unacknowledged records" if most else "send without waiting for the answers"
        )
    for role in dict.fromkeys(edit.role for edit in edits):
        yield f"# {side.name}, {_OWNERS[role] if role else 'options of the harness'}"
        for edit in (edit for edit in edits if edit.role == role):
            yield f"# remove {edit.name}" if edit.text is None else f"{edit.name}={edit.text}"
