"""What every dialect is read into: Kafka settings in order of strength, and the keys that are none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fairlane.common.errors import BadValueError, Place
from fairlane.model.workload import Role

Dialect = Literal["plain", "librdkafka", "Spring Boot", "Kafka Connect", "Kafka Streams"]
Syntax = Literal["Java properties", "name=value lines", "YAML or JSON", "environment variables"]
HOW_TO_GIVE = "copy the Kafka client's settings to a file of their own, one a line, like linger.ms=5"
ROLE_OF_SIDE: dict[str, Role] = {"producer": "produce", "consumer": "consume"}


@dataclass(frozen=True, repr=False, eq=False)
class RawSetting:
    """One key of a file, as it stands there."""

    place: Place
    key: str
    text: str
    may_be_secret: bool = False  # the key itself: it could be the rest of a password from the line above
    problem: str | None = None  # why its value is not known, which matters only if the key is used

    @property
    def label(self) -> str:
        return f"line {self.place.line}" if self.may_be_secret else self.key


@dataclass(frozen=True, repr=False, eq=False)
class Setting:
    pair: RawSetting
    name: str  # the client's own, without a framework's prefix
    role: Role | None  # None for both
    resolve: Callable[[str], str] = str  # placeholders and units; only what is used needs to resolve
    is_implied: bool = False  # a framework's default, which the file does not name

    @property
    def value(self) -> str:
        return self.resolved(self.pair.text)

    def resolved(self, text: str) -> str:
        if self.pair.problem:
            raise self.mistake(self.pair.problem)
        try:
            return self.resolve(text)
        except BadValueError as error:
            raise self.mistake(str(error)) from None

    def mistake(self, text: str) -> BadValueError:
        return BadValueError(f"{self.pair.label}: {text}", self.pair.place)


@dataclass(frozen=True, repr=False)
class Unused:
    pair: RawSetting
    reason: str


@dataclass(repr=False)
class SettingsFile:
    dialect: Dialect
    settings: list[Setting] = field(default_factory=list)  # the later overrides the earlier
    unused: list[Unused] = field(default_factory=list)
    also_read: list[Path] = field(default_factory=list)  # such as a profile's own file
    syntax: Syntax = "Java properties"
    part: str = ""  # where in a manifest or a Compose file the settings stand
    block: str = ""  # a section that switches its library to other defaults, which are among `settings`


def implied(place: Place, role: Role, defaults: dict[str, str]) -> list[Setting]:
    return [
        Setting(RawSetting(place, name, text), name, role, is_implied=True) for name, text in defaults.items()
    ]


def by_reason(unused: Iterable[Unused]) -> dict[str, str]:
    """Each reason with its keys, in the file's order."""
    labels: dict[str, dict[str, None]] = {}
    for each in sorted(unused, key=lambda each: each.pair.place):
        labels.setdefault(each.reason, {})[each.pair.label] = None
    return {reason: ", ".join(names) for reason, names in labels.items()}


def describe_unused(unused: Iterable[Unused]) -> str:
    return "; ".join(f"{names} ({reason})" for reason, names in by_reason(unused).items())
