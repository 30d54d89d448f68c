"""Chooses the revisions to measure. It is a probabilistic bisection, so no unlucky round leads it astray."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple, Protocol

from fairlane.analysis.bisecting.levels import Block, Levels
from fairlane.analysis.candidates import OutOfTimeError

_LOOKS = (4, 6, 9, 14)  # the rounds after which the ends can be found to differ
_ERROR_RATE_A_LOOK = 0.02
_ALL_SCANNED = 5  # of so few revisions between the ends, each is measured
_SCANNED = 3
_SCAN_ROUNDS = 2
_SURE = 0.99
_ROUNDS_A_HALVING = 8


class Bench(Protocol):
    def measure(self, repeat: int, places: Sequence[int]) -> Block | None:
        """One block. None if the revision between the ends cannot be measured."""


class Bracket(NamedTuple):
    """The two revisions that the proof compares."""

    before: int
    after: int
    has_gap: bool  # the ends were seen to differ


class Search:
    def __init__(self, bench: Bench, last: int) -> None:
        self._bench, self._last = bench, last
        self._blocks: list[Block] = []
        self._places = list(range(last + 1))  # without those that were passed over

    def bracket(self) -> Bracket:
        if self._last == 1:
            return Bracket(0, 1, has_gap=True)
        has_gap = False
        with suppress(OutOfTimeError):
            has_gap = self._do_ends_differ()
            self._scan()
            if has_gap:
                return self._narrow()
        return self._credible() if has_gap else Bracket(0, self._last, has_gap=False)

    @property
    def _levels(self) -> Levels:
        return Levels(self._blocks, self._last)

    def _measure(self, *between: int) -> None:
        block = self._bench.measure(len(self._blocks) + 1, [0, *between, self._last])
        if block is None:
            self._places = [place for place in self._places if place not in between]
        self._blocks.append(block or {})

    def _do_ends_differ(self) -> bool:
        for rounds in range(1, _LOOKS[-1] + 1):
            self._measure()
            if rounds in _LOOKS and self._levels.rounds_of_ends:
                interval = self._levels.of_ends(_ERROR_RATE_A_LOOK).interval
                if interval and not interval.includes(1):
                    return True
        return False

    def _scan(self) -> None:
        """A history is not monotonic: halving alone would miss a change that was later undone."""
        parts = self._last if self._last - 1 <= _ALL_SCANNED else _SCANNED + 1
        for place in [round(self._last * part / parts) for part in range(1, parts)] * _SCAN_ROUNDS:
            if place in self._places:
                self._measure(place)

    def _narrow(self) -> Bracket:
        most = len(self._blocks) + _ROUNDS_A_HALVING * math.ceil(math.log2(self._last) + 1)
        while len(self._blocks) < most and max(chances := self._levels.chances(self._places)) < _SURE:
            # The revision that is as likely to lie after the step as before it tells the most.
            is_after = zip(self._places[1:-1], accumulate(chances), strict=False)
            self._measure(min(is_after, key=lambda each: abs(each[1] - 0.5))[0])
        chances = self._levels.chances(self._places)
        best = chances.index(max(chances))
        return Bracket(self._places[best], self._places[best + 1], has_gap=True)

    def _credible(self) -> Bracket:
        """All that is still in doubt."""
        totals = list(accumulate(self._levels.chances(self._places)))
        first, last = (
            next(index for index, total in enumerate(totals) if total > edge) for edge in (0.01, 0.99)
        )
        return Bracket(self._places[first], self._places[last + 1], has_gap=True)
