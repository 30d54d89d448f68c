"""The values that `fairlane tune` tries for a library. The descriptions go into the JSON Schema."""

from itertools import count, takewhile
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairlane.clients.data_files import Strict, Text
from fairlane.clients.settings_map import is_from
from fairlane.common.errors import BadValueError
from fairlane.model.workload import Role

Scale = Literal["log", "linear"]
_LINEAR_STEPS = 16


def points_between(first: int, last: int, scale: Scale) -> tuple[str, ...]:
    """Few and round, since noise hides finer steps and people paste the result."""
    if last <= first:
        raise BadValueError("`to` must be above `from`; swap them")
    if scale == "log" and first < 1:
        raise BadValueError("a log scale starts at 1 or more; list the values, or add `scale: linear`")
    if scale == "log":
        points = list(takewhile(lambda point: point < last, (first << power for power in count())))
    else:
        points = [first + (last - first) * step // _LINEAR_STEPS for step in range(_LINEAR_STEPS)]
    return tuple(map(str, dict.fromkeys([*points, last])))


class Range(Strict):
    """The values to try for one setting. A plain list is short for `values`."""

    values: tuple[Text, ...] = ()
    """Numbers go in the order of their effect, so -1 for "no limit" comes last."""
    first: int | None = Field(default=None, alias="from")
    """In place of `values`: the lowest."""
    last: int | None = Field(default=None, alias="to")
    """The highest."""
    scale: Scale = "log"
    """`log` doubles from the lowest on, and `linear` takes 16 even steps."""
    since: Text | None = None
    """The first version that has the setting."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.values or points_between(self.first or 0, self.last or 0, self.scale)

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if (self.first, self.last).count(None) != (2 if self.values else 0) or not self.points:
            raise ValueError("write a list of values, or `from` and `to`")
        return self


_Ranges = dict[
    str,
    Annotated[
        Range,
        BeforeValidator(
            lambda given: {"values": given} if isinstance(given, list) else given,
            json_schema_input_type=Range | list[Text],
        ),
    ],
]


class TuningSpace(Strict):
    """What `fairlane tune` may change, by the library's own names. A guarantee or the codec is refused."""

    produce: _Ranges = {}
    """A producer's settings."""
    consume: _Ranges = {}
    """A consumer's settings."""
    follow: _Ranges = {}
    """Further ones for a consumer that follows a producer, and so waits for records."""

    def of(self, role: Role, *, follows: bool = True) -> dict[str, tuple[str, ...]]:
        ranges = self.produce if role == "produce" else self.consume | (self.follow if follows else {})
        return {name: each.points for name, each in ranges.items()}

    def at(self, version: str) -> Self:
        return self.model_copy(
            update={
                part: {name: each for name, each in ranges.items() if is_from(version, each.since)}
                for part, ranges in self
            }
        )
