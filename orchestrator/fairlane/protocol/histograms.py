"""Percentiles of the histograms that harnesses send."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from math import ceil

from fairlane.protocol.messages import Histogram


def total(histogram: Histogram) -> int:
    return sum(count for _, count in histogram)


def percentiles_ms(histogram: Histogram, percents: Sequence[float]) -> tuple[float, ...]:
    """For each percent, the least value that covers that share of the records. Empty without records."""
    buckets = sorted(bucket for bucket in histogram if bucket[1])
    if not buckets:
        return ()
    covered = list(accumulate(count for _, count in buckets))
    # Exact fractions: 99.9% of 1000 is 999.0000000000001 in floating point, which would pick the maximum.
    ranks = (ceil(Fraction(str(percent)) * covered[-1] / 100) for percent in percents)
    return tuple(buckets[bisect_left(covered, rank)][0] / 1000 for rank in ranks)
