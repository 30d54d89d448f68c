"""Means with 95% t intervals, and the verdict that an interval supports."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import covariance, fmean, pvariance, variance
from typing import Literal, NamedTuple

# scipy.stats holds the same quantile, but takes a second to import.
from scipy.special import stdtrit

from fairlane.model.metrics import Metric
from fairlane.model.sequential import ERROR_RATE
from fairlane.model.study import LEAST_ROUNDS

Verdict = Literal["better", "worse", "same", "inconclusive", "none"]

MOST_ROUNDS = 1000
_LARGEST_LOG = 700.0  # math.exp overflows a little above this


class Interval(NamedTuple):
    low: float
    high: float

    def includes(self, value: float) -> bool:
        return self.low <= value <= self.high


class Noise(NamedTuple):
    error: float  # the standard error; of a ratio, that of its log
    degrees: float
    error_rate: float = ERROR_RATE  # of its interval: less where a run has looked more than once


class Estimate(NamedTuple):
    value: float
    interval: Interval | None = None  # None under LEAST_ROUNDS
    noise: Noise | None = None  # behind a t interval


@cache
def t_quantile(degrees: float, error_rate: float = ERROR_RATE) -> float:
    return float(stdtrit(degrees, 1 - error_rate / 2))


def mean(values: Sequence[float], error_rate: float = ERROR_RATE) -> Estimate:
    centre = math.fsum(values) / len(values)
    if len(values) < LEAST_ROUNDS:
        return Estimate(centre)
    return _around(centre, Noise(math.sqrt(_variance_of_mean(values, centre)), len(values) - 1, error_rate))


def geometric_mean(values: Sequence[float], error_rate: float = ERROR_RATE) -> Estimate:
    return _from_logs(mean([math.log(value) for value in values], error_rate))


def paired_ratio(pairs: Sequence[tuple[float, float]], error_rate: float = ERROR_RATE) -> Estimate:
    """The first of each pair over the second. Every figure must be above zero."""
    return _from_logs(mean([math.log(value) - math.log(baseline) for value, baseline in pairs], error_rate))


def unpaired_ratio(
    values: Sequence[float], baselines: Sequence[float], error_rate: float = ERROR_RATE
) -> Estimate:
    """The ratio of two geometric means, with Welch's interval. Every figure must be above zero."""
    samples = [[math.log(value) for value in side] for side in (values, baselines)]
    centres = [math.fsum(logs) / len(logs) for logs in samples]
    difference = centres[0] - centres[1]
    if min(len(values), len(baselines)) < LEAST_ROUNDS:
        return _from_logs(Estimate(difference))
    variances = [_variance_of_mean(logs, centre) for logs, centre in zip(samples, centres, strict=True)]
    total = sum(variances)
    if total == 0:
        return _from_logs(_around(difference, Noise(0.0, len(values) + len(baselines) - 2)))
    degrees = 1 / sum(
        (part / total) ** 2 / (len(logs) - 1) for part, logs in zip(variances, samples, strict=True)
    )
    return _from_logs(_around(difference, Noise(math.sqrt(total), degrees, error_rate)))


def pooled_ratio(values: Sequence[float], baselines: Sequence[float]) -> Estimate:
    """As `unpaired_ratio`, for samples that are equally noisy. One of them may be a single figure."""
    samples = [[math.log(value) for value in side] for side in (values, baselines)]
    difference, degrees = fmean(samples[0]) - fmean(samples[1]), len(values) + len(baselines) - 2
    if degrees < 1:
        return _from_logs(Estimate(difference))
    pooled = sum(len(logs) * pvariance(logs) for logs in samples) / degrees
    error = math.sqrt(pooled * (1 / len(values) + 1 / len(baselines)))
    return _from_logs(_around(difference, Noise(error, degrees)))


def share_of(parts: Sequence[float], wholes: Sequence[float]) -> Estimate:
    """The mean of `parts` over that of `wholes`, paired, with Fieller's interval.

    There is no interval unless the whole is clearly not zero.
    """
    count, part, whole = len(parts), mean(parts).value, mean(wholes).value
    share = part / whole if whole else 0.0
    if count < LEAST_ROUNDS:
        return Estimate(share)
    reach = t_quantile(count - 1) ** 2 / count
    square = whole * whole - reach * variance(wholes)
    if square <= 0:
        return Estimate(share)
    middle = (part * whole - reach * covariance(parts, wholes)) / square
    half_width = math.sqrt(max(0.0, middle * middle - (part * part - reach * variance(parts)) / square))
    return Estimate(share, Interval(middle - half_width, middle + half_width))


def margin_edges(metric: Metric) -> tuple[float, float]:
    return edge(-metric.margin), edge(metric.margin)


def edge(share: float) -> float:
    """1 + share as a reader would write it: 1 - 0.07 is not the float 0.93."""
    return round(1 + share, 12)


def verdict_of(interval: Interval | None, metric: Metric) -> Verdict:
    if interval is None or metric.good is None:
        return "none"
    lower, upper = margin_edges(metric)
    if interval.low > upper:
        return "better" if metric.good == "high" else "worse"
    if interval.high < lower:
        return "worse" if metric.good == "high" else "better"
    return "same" if lower <= interval.low and interval.high <= upper else "inconclusive"


def log_half_width(interval: Interval) -> float:
    return (math.log(interval.high) - math.log(interval.low)) / 2


def deviation_of_pairs(interval: Interval, pairs: int, error_rate: float = ERROR_RATE) -> float:
    """The standard deviation of the log ratios that gave this interval."""
    return log_half_width(interval) * math.sqrt(pairs) / t_quantile(pairs - 1, error_rate)


def rounds_to_clear(
    ratio: float, interval: Interval, pairs: int, bound: float, error_rate: float = ERROR_RATE
) -> int | None:
    """The rounds at which the interval would no longer hold `bound`, if ratio and spread stayed as seen."""
    deviation = deviation_of_pairs(interval, pairs, error_rate)
    distance = abs(math.log(ratio) - math.log(bound))
    candidates = range(pairs + 1, MOST_ROUNDS + 1)
    return next((n for n in candidates if t_quantile(n - 1) * deviation / math.sqrt(n) < distance), None)


def _variance_of_mean(values: Sequence[float], centre: float) -> float:
    squares = math.fsum([(value - centre) * (value - centre) for value in values])
    return squares / (len(values) - 1) / len(values)


def _around(centre: float, noise: Noise) -> Estimate:
    half_width = t_quantile(noise.degrees, noise.error_rate) * noise.error
    return Estimate(centre, Interval(centre - half_width, centre + half_width), noise)


def _from_logs(estimate: Estimate) -> Estimate:
    interval = estimate.interval and Interval(_exp(estimate.interval.low), _exp(estimate.interval.high))
    return Estimate(_exp(estimate.value), interval, estimate.noise)


def _exp(log: float) -> float:
    return math.exp(max(-_LARGEST_LOG, min(log, _LARGEST_LOG)))
