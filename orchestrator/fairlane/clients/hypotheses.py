"""What is known to hold a library back. The descriptions go into the JSON Schema."""

from collections.abc import Mapping, Set

from pydantic import Field, field_validator

from fairlane.clients.data_files import Strict, Text
from fairlane.clients.refusals import client_refusal
from fairlane.model.explanation import LimitKind
from fairlane.model.workload import Role


class Bounds(Strict):
    """What a number must lie between."""

    above: float | None = None
    """It must be larger."""
    below: float | None = None
    """It must be smaller."""

    def hold_for(self, value: float | None) -> bool:
        if value is None:
            return False
        return (self.above is None or value > self.above) and (self.below is None or value < self.below)


class Hypothesis(Strict):
    """A known cause, which `fairlane explain` suspects where its symptom shows."""

    role: Role
    """Whose settings it is about."""
    symptom: tuple[LimitKind, ...] = Field(min_length=1)
    """The limits that point to it. One of them must show."""
    when: dict[str, Bounds] = {}
    """Metrics, or effective settings by Java's name or the library's, that must all lie within bounds."""
    because: str
    """The mechanism, in a sentence."""
    attempts: tuple[dict[str, Text], ...] = Field(alias="try", min_length=1)
    """Sets of settings in the library's own names, tried in order. One that changes a guarantee is not."""

    def fits(self, symptoms: Set[LimitKind], readings: Mapping[str, float | None]) -> bool:
        within = (bounds.hold_for(readings.get(name)) for name, bounds in self.when.items())
        return all(within) and not symptoms.isdisjoint(self.symptom)

    @field_validator("attempts")
    @classmethod
    def _can_be_tried(cls, attempts: tuple[dict[str, str], ...]) -> tuple[dict[str, str], ...]:
        if not all(attempts):
            raise ValueError("one of them is empty; name a setting and its value")
        for name in (name for settings in attempts for name in settings):
            if client_refusal(name):
                raise ValueError(f"{name} says where or how to connect; remove it")
        return attempts
