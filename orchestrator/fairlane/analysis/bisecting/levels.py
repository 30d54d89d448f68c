"""Where each revision lies between the two ends, from blocks that held it and both of them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from fairlane.analysis.verdicts.statistics import Estimate, paired_ratio, t_quantile

Block = Mapping[int, float]  # a figure by the revision's place; 0 is the good end
Point = tuple[int, float, int]  # a place, its mean level, and its rounds

_LEAST_NOISE = 0.01  # a few rounds can agree by luck
_END_WEIGHT = 4  # in rounds. With more, a level halfway would belong to neither side
_STEP_ERROR_RATE = 0.002  # for each place where a step could be


class Step(NamedTuple):
    before: int
    after: int
    ratio: float


class Levels:
    """A level is a log ratio to the good end. The two ends' mean in each block takes out the host's drift."""

    def __init__(self, blocks: Sequence[Block], last: int) -> None:
        self.last = last
        self._blocks = whole = [each for each in blocks if 0 in each and last in each]
        gaps = [math.log(each[last] / each[0]) for each in whole]
        self.gap = fmean(gaps) if gaps else 0.0
        self.seen: defaultdict[int, list[float]] = defaultdict(list)
        for block in whole:
            middle = math.log(block[0] * block[last]) / 2
            for place in block.keys() - {0, last}:
                self.seen[place].append(math.log(block[place]) - middle + self.gap / 2)
        # A gap has twice a trial's variance, and a level one and a half times.
        squares = 0.75 * _squares(gaps) + sum(map(_squares, self.seen.values()))
        self._degrees = max(1, len(gaps) - 1 + sum(len(each) - 1 for each in self.seen.values()))
        self.noise = max(_LEAST_NOISE, math.sqrt(squares / self._degrees))

    @property
    def rounds_of_ends(self) -> int:
        return len(self._blocks)

    def of_ends(self, error_rate: float) -> Estimate:
        return paired_ratio([(each[self.last], each[0]) for each in self._blocks], error_rate)

    def ratios(self) -> dict[int, tuple[float, float, float]]:
        """Each measured revision over the good end, with a 95% interval from the noise of all."""
        found = {0: (1.0, 1.0, 1.0)}
        for place, values in sorted(self.seen.items()):
            found[place] = self._ratio(fmean(values), 1 / len(values) + 1 / (3 * self.rounds_of_ends))
        return found | (
            {self.last: self._ratio(self.gap, 4 / (3 * self.rounds_of_ends))} if self._blocks else {}
        )

    def chances(self, places: Sequence[int]) -> list[float]:
        """For each of `places` but the first: that the largest step leads to it."""
        points = self._points(_END_WEIGHT)
        by_split = {split: _misfit(points, split) for split in (place for place, _, _ in points[1:])}
        misfits = [by_split[min(split for split in by_split if split >= place)] for place in places[1:]]
        weights = [math.exp((min(misfits) - each) / (2 * self.noise**2)) for each in misfits]
        return [each / sum(weights) for each in weights]

    def steps(self) -> list[Step]:
        """Every change of level that stands out from the noise, by binary segmentation."""
        points = self._points(self.rounds_of_ends) if self._blocks else []
        edges = [0, *sorted(self._splits(points, 0, len(points))), len(points)]
        means = [_mean(points[start:end]) for start, end in pairwise(edges) if end > start]
        return [
            Step(points[edge - 1][0], points[edge][0], math.exp(after - before))
            for edge, (before, after) in zip(edges[1:-1], pairwise(means), strict=True)
        ]

    def _splits(self, points: list[Point], start: int, end: int) -> Iterator[int]:
        """Tries stretches too, since a change that is later undone shows in no single split."""
        part = points[start:end]
        stretches = [
            (first, stop) for first in range(1, len(part)) for stop in range(first + 1, len(part) + 1)
        ]
        scores = {
            each: _contrast(part[each[0] : each[1]], part[: each[0]] + part[each[1] :]) for each in stretches
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best and scores[best] > self.noise * t_quantile(self._degrees, _STEP_ERROR_RATE):
            cuts = sorted({start, start + best[0], start + best[1], end})
            yield from cuts[1:-1]
            for first, stop in pairwise(cuts):
                yield from self._splits(points, first, stop)

    def _points(self, end_weight: int) -> list[Point]:
        inner = [(place, fmean(values), len(values)) for place, values in sorted(self.seen.items())]
        return [(0, 0.0, end_weight), *inner, (self.last, self.gap, end_weight)]

    def _ratio(self, level: float, share_of_variance: float) -> tuple[float, float, float]:
        reach = t_quantile(self._degrees) * self.noise * math.sqrt(share_of_variance)
        return math.exp(level), math.exp(level - reach), math.exp(level + reach)


def _squares(values: Sequence[float]) -> float:
    return sum((value - fmean(values)) ** 2 for value in values)


def _mean(points: Sequence[Point]) -> float:
    return fmean([level for _, level, _ in points], [rounds for _, _, rounds in points])


def _misfit(points: Sequence[Point], split: int) -> float:
    """Of one level before `split` and another from there on."""
    sides = [each for each in points if each[0] < split], [each for each in points if each[0] >= split]
    return sum(rounds * (level - _mean(side)) ** 2 for side in sides for _, level, rounds in side)


def _contrast(ours: Sequence[Point], theirs: Sequence[Point]) -> float:
    """The difference of two means, over its standard error at a noise of 1."""
    share = sum(1 / sum(rounds for _, _, rounds in side) for side in (ours, theirs))
    return abs(_mean(ours) - _mean(theirs)) / math.sqrt(share)
