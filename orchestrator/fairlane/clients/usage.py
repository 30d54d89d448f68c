"""A library as its users call it, where that differs from what its harness takes.

The descriptions go into the JSON Schema.
"""

import math
import re
from typing import Literal

from pydantic import Field, field_validator

from fairlane.clients.behaviours import Question
from fairlane.clients.data_files import Strict, Text
from fairlane.clients.java_terms import as_number, as_text
from fairlane.clients.settings_map import Settings, is_from
from fairlane.model.workload import Role

Ability = Literal[
    "idempotence",
    "transactions",
    "gzip",
    "snappy",
    "lz4",
    "zstd",
    "TLS certificates",
    "PLAIN",
    "SCRAM-SHA-256",
    "SCRAM-SHA-512",
    "OAUTHBEARER",
    "GSSAPI",
]


class UsersName(Strict):
    """A setting that the settings map has under another name."""

    to: str
    """The name in the map."""
    values: dict[Text, Text] = {}
    """Special values, from the user's to the map's."""
    less: int = 0
    """The map's number is smaller by this."""
    share_if_small: float = Field(default=1, gt=0)
    """A user's number that is below `less` is multiplied by this instead."""

    def maps_value(self, users: str) -> str:
        number = as_number(users)
        if number is None or not self.less:
            return self.values.get(users.lower(), users)
        return as_text(number - self.less if number >= self.less else int(number * self.share_if_small))

    def users_value(self, maps: str) -> str:
        number = as_number(maps)
        if number is None or not self.less:
            return next((users for users, value in self.values.items() if value == maps), maps)
        is_small = self.share_if_small < 1 and number / self.share_if_small < self.less
        return as_text(math.ceil(number / self.share_if_small) if is_small else number + self.less)


class ApiSection(Strict):
    """A section of the settings that switches the library to a second API, with other names and defaults."""

    key: str
    """The section's name."""
    help: str
    """Printed on a sheet, after the library's name."""
    names: dict[str, UsersName] = {}
    """The settings in it."""
    defaults: dict[Role, Settings] = {}
    """By role, the defaults that it changes."""


class LibraryUsage(Strict):
    """For reading a service's file, and for migration sheets."""

    abilities: dict[Ability, str] | None = None
    """Each that the library lacks, as `no`, or has on a condition, such as `with a plug-in`. It has the
    others. Without this key a sheet says `not known`."""
    since: dict[Ability, Text] = {}
    """The first version that has each."""
    read_committed: Settings = {}
    """The settings by which it claims to hide aborted records, where its map rules that level out."""
    causes: dict[Question, str] = {}
    """For each `no` of `fairlane clients table`, where the library's source explains it."""
    names: dict[str, UsersName] = {}
    """By the name that users write."""
    go_durations: str | None = None
    """A regular expression that is found in the name of each setting that is a Go duration."""
    zero_is_default: bool = False
    """A setting of 0 stands for its default."""
    block: ApiSection | None = None
    """A second API."""

    @field_validator("go_durations")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from None
        return pattern

    def has(self, ability: Ability, version: str) -> str:
        """yes, no, not known, or the condition."""
        if self.abilities is None:
            return "not known"
        if not is_from(version, self.since.get(ability)):
            return f"no, until {self.since[ability]}"
        return self.abilities.get(ability, "yes")

    def is_go_duration(self, name: str) -> bool:
        return bool(self.go_durations and re.search(self.go_durations, name))

    def as_users_write(self, settings: dict[str, str]) -> dict[str, str]:
        """From the map's names and values."""
        renamed = {each.to: (name, each) for name, each in self.names.items()}
        written = {}
        for name, value in settings.items():
            if name in renamed:
                name, value = renamed[name][0], renamed[name][1].users_value(value)
            written[name] = f"{value}ms" if self.is_go_duration(name) else value
        return written
