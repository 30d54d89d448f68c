"""Errors that a user can act on, and the exit code of each outcome."""

from dataclasses import dataclass
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    TRIAL_FAILED = 1
    BAD_INPUT = 2
    HOST_UNFIT = 3
    REGRESSION = 4
    UNDECIDED = 5
    INTERRUPTED = 130


class FairlaneError(Exception):
    """Shown as its message alone, with no traceback."""

    exit_code = Exit.TRIAL_FAILED


class InputError(FairlaneError):
    """A mistake in a command, a study or a run folder."""

    exit_code = Exit.BAD_INPUT


class HostError(FairlaneError):
    """This host cannot do what was asked."""

    exit_code = Exit.HOST_UNFIT


@dataclass(frozen=True, order=True)
class Place:
    source: str  # a file, or the flag that gave the value
    line: int = 0

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source


class BadValueError(ValueError):
    """Says what is wrong and how to fix it. Whoever catches it knows the key."""

    def __init__(self, text: str, place: Place | None = None) -> None:
        super().__init__(text)
        self.place = place
