"""One client's side of an agreement on settings: what it has been given, and what else it could take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from fairlane.clients.java_terms import (
    BATCHING,
    CODEC,
    IDEMPOTENCE,
    IN_FLIGHT,
    IN_FLIGHT_PER_PARTITION,
    JAVA_SETTINGS,
    as_number,
    contradictions,
)
from fairlane.clients.library import Library
from fairlane.clients.reading_back import in_java_terms
from fairlane.clients.settings_map import is_from
from fairlane.clients.translation import Request, Translation, asked_in_java_terms, honours, translate

# A library that has no setting for one of these features cannot be made to use it.
_WITHOUT_FEATURE = {
    IDEMPOTENCE: "false",
    CODEC: "none",
    "isolation.level": "read_uncommitted",
    "group.protocol": "classic",
}


BATCHES_IN_FLIGHT = "batches in flight"


@dataclass(frozen=True)
class BatchesInFlight:
    per_partition: int
    per_broker: int | None  # None where a request takes a batch from each of the broker's partitions

    @classmethod
    def of(cls, library: Library, terms: Mapping[str, str]) -> Self | None:
        """From a producer's settings in Java's terms. None where its map does not tell."""
        rule = library.settings.rule("produce", IN_FLIGHT)
        requests = as_number(terms.get(IN_FLIGHT, ""))
        per_partition = as_number(terms.get(IN_FLIGHT_PER_PARTITION, ""))
        if rule is None or requests is None or per_partition is None:
            return None
        return cls(int(per_partition), int(requests) if rule.one_batch_per_request else None)

    def most(self, partitions: int) -> int:
        """To a broker that leads this many partitions."""
        unbounded = self.per_partition * partitions
        return min(unbounded, self.per_broker or unbounded)

    def describe(self, partitions: int) -> str:
        """Two limits that are equal with this many partitions get the same words."""
        if self.most(partitions) == self.per_partition * partitions:
            return f"{self.per_partition} per partition"
        if self.per_partition == self.per_broker:
            return f"{self.per_broker} per broker"
        return f"{self.per_broker} per broker and {self.per_partition} per partition"


@dataclass(frozen=True)
class ClientSettings:
    name: str
    library: Library  # with the map of this version
    version: str
    request: Request
    # By Java's names: what the study sets or unsets for it in any spelling, and the part that a file sets.
    named: frozenset[str] = frozenset()
    named_by_file: frozenset[str] = frozenset()

    @cached_property
    def translation(self) -> Translation:
        return translate(self.library, self.version, self.request)

    @cached_property
    def asked(self) -> dict[str, str]:
        return asked_in_java_terms(self.library, self.request)

    def is_same_release(self, other: "ClientSettings") -> bool:
        return (self.library, self.version) == (other.library, other.version)

    def given(self, name: str, value: str) -> "ClientSettings":
        """Unchanged if the study names the setting, or the library cannot honour the value."""
        if name in self.named or not honours(self.library, self.version, self.request.role, name, value):
            return self
        if (name, value) not in self._tried:
            request = replace(self.request, java={**self.request.java, name: value})
            self._tried[name, value] = replace(self, request=request)
        return self._tried[name, value]

    def can_take(self, name: str, value: str) -> bool:
        """The value would be in force, and would clash with none of this client's other settings."""
        setting = JAVA_SETTINGS[self.request.role][name]
        # What is read back from a library, such as "unlimited", need not be a value that Java takes.
        if value not in (*setting.choices, "true", "false") and as_number(value) is None:
            return False
        tried = self.given(name, value)
        return tried.in_force(name) == value and tried.clashes <= self.clashes

    def in_force(self, name: str) -> str | None:
        """None where the library's map does not tell."""
        # A Java client from before a setting acts as later ones do by default.
        usual = JAVA_SETTINGS[self.request.role][name].default if self.library.settings.java_names else None
        return self._terms.get(name, _WITHOUT_FEATURE.get(name, usual))

    @property
    def batching(self) -> str:
        return self._terms.get(BATCHING, "by partition")

    def known_value(self, name: str) -> str | None:
        """Like `in_force`, but assumes nothing of a setting that is unset or has no rule."""
        if name in self.named:
            return self.asked.get(name)
        return self.in_force(name) if self.library.settings.rule(self.request.role, name) else None

    @property
    def batches_in_flight(self) -> BatchesInFlight | None:
        return BatchesInFlight.of(self.library, self._terms)

    @cached_property
    def _tried(self) -> dict[tuple[str, str], "ClientSettings"]:
        """Kept, since translating is most of the time that a large study takes to read."""
        return {}

    @cached_property
    def _terms(self) -> dict[str, str]:
        options = {name: str(value) for name, value in self.translation.options.items()}
        return in_java_terms(self.library, self.request.role, self.translation.settings | options)

    @cached_property
    def clashes(self) -> set[str]:
        role, known = self.request.role, self.library.settings
        native = {known.main_name(name): value for name, value in self.translation.settings.items()}
        native = known.of(role).defaults | native
        # A native setting stays as it is, even where the library demands another value.
        unmet = {
            name
            for need in known.of(role).needs
            if not need.before or not is_from(self.version, need.before)
            if all(native.get(name) in values for name, values in need.when.items())
            for name, value in need.then.items()
            if native.get(name) != value
        }
        return {
            *self.translation.obstacles,
            *self.translation.warnings,
            *(each.text for each in contradictions(role, self.asked)),
            *unmet,
        }
