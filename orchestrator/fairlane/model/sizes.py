"""A spread of message sizes: log-normal, through a given median and 99th percentile."""

from functools import cache
from statistics import NormalDist

from fairlane.model.base import Frozen

SMALLEST = 16  # bytes: room for a stamp
_QUANTILES = 1000


class SizeSpread(Frozen):
    p50: int
    p99: int

    @property
    def sizes(self) -> tuple[int, ...]:
        """At evenly spaced quantiles, in rising order."""
        return _sizes(self.p50, self.p99)


@cache
def _sizes(p50: int, p99: int) -> tuple[int, ...]:
    score = NormalDist().inv_cdf
    steps = (score((index + 0.5) / _QUANTILES) / score(0.99) for index in range(_QUANTILES))
    return tuple(max(SMALLEST, round(p50 * (p99 / p50) ** step)) for step in steps)
