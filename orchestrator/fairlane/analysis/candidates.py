"""A client with some settings changed, and the lab that runs it. `explain` and `tune` share both."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from fairlane.analysis.numbers import with_unit
from fairlane.clients import Library
from fairlane.clients.java_terms import as_number
from fairlane.model.explanation import Stage
from fairlane.model.study import Entry, Option
from fairlane.model.trial import Trial
from fairlane.model.workload import Role

OWNERS = {"produce": "producer", "consume": "consumer"}


class OutOfTimeError(Exception):
    """The budget has no room for the next experiment."""


class Lab(Protocol):
    def run(self, stage: Stage, repeat: int, entries: Sequence[Entry]) -> Sequence[Trial]:
        """A trial of each, as one block. What is on record already does not run again."""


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


def as_written(value: Option) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def edits_in(settings: Mapping[Role, Mapping[str, str]]) -> list[Edit]:
    return [Edit(role, name, value) for role, given in settings.items() for name, value in given.items()]


def edited_entry(entry: Entry, edits: Iterable[Edit], library_of: Callable[[Role], Library | None]) -> Entry:
    settings = {role: dict(given) for role, given in entry.settings.items()}
    options = dict(entry.options)
    for edit in edits:
        if edit.role is None:
            options.pop(edit.name, None)
            options |= {} if edit.value is None else {edit.name: edit.value}
        elif library := library_of(edit.role):
            main = library.settings.main_name
            others = {name: each for name, each in settings[edit.role].items() if main(name) != edit.name}
            settings[edit.role] = others | ({} if edit.value is None else {edit.name: str(edit.value)})
    return entry.model_copy(update={"settings": settings, "options": options})


def edit_lines(client: str, edits: Sequence[Edit], units: Mapping[str, str]) -> Iterator[str]:
    """To paste into a settings file."""
    for role in dict.fromkeys(edit.role for edit in edits):
        yield f"# {client}, {OWNERS[role] if role else 'options of the harness'}"
        for edit in (edit for edit in edits if edit.role == role):
            yield from setting_lines(edit.name, edit.text, units)


def setting_lines(name: str, value: str | None, units: Mapping[str, str]) -> Iterator[str]:
    if value is not None and (unit := _unit(name, value, units)):
        yield f"# {name} is in {unit}"
    yield f"# remove {name}" if value is None else f"{name}={value}"


def with_its_unit(name: str, value: str, units: Mapping[str, str]) -> str:
    """A setting's value, for a sentence."""
    return with_unit(value, _unit(name, value, units))


def _unit(name: str, value: str, units: Mapping[str, str]) -> str:
    return "" if as_number(value) is None else units.get(name, "")
