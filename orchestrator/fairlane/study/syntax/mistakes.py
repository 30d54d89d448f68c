"""Collects every mistake in a study, so that one attempt shows them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fairlane.common.errors import BadValueError, InputError, Place
from fairlane.common.redaction import without_credentials
from fairlane.common.text import printable

_LONGEST_KEY = 120


class StudyError(InputError):
    def __init__(self, mistakes: Sequence[tuple[Place, str]]) -> None:
        super().__init__(
            "\n".join(printable(f"{place}: {text}", shows_invisible=True) for place, text in mistakes)
        )
        self.mistakes = mistakes


class Mistakes:
    def __init__(self) -> None:
        # A sweep meets the same mistake once for each of its values.
        self._found: dict[tuple[Place, str], None] = {}

    def add(self, place: Place, key: str, text: str) -> None:
        self._found[place, f"{without_credentials(key)[:_LONGEST_KEY]}: {text}" if key else text] = None

    @contextmanager
    def at(self, place: Place, key: str) -> Iterator[None]:
        try:
            yield
        except BadValueError as error:
            self.add(error.place or place, key, str(error))

    def raise_if_any(self) -> None:
        if self._found:
            raise self.error()

    def error(self) -> StudyError:
        return StudyError(sorted(self._found, key=lambda mistake: mistake[0]))
