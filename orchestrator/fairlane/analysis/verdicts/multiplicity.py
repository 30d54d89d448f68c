"""How clear a gap must be to count, among all the comparisons of a run.

Holm's method over the headline comparisons sets one bar for the run. A few rounds say little about one
comparison's noise, so each borrows from the others of its metric, as far as they are alike (a moderated t).
"""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import digamma, polygamma, stdtr, stdtrit

from fairlane.analysis.verdicts.statistics import Noise
from fairlane.model.sequential import ERROR_RATE

_ALONE = 0.05
# Below the 5% that is promised, since real noise is neither normal nor alike in all scenarios.
_TOGETHER = 0.03
_MOST_BORROWED = 4  # times a comparison's own degrees of freedom
_LEAST_ERROR = 1e-4  # figures that never vary have no log variance


class Contrast(NamedTuple):
    log_ratio: float
    noise: Noise

    @property
    def p_value(self) -> float:
        """Weighted by the share of the 5% that its look may spend."""
        return 2 * float(stdtr(self.noise.degrees, -abs(self.log_ratio) / self.noise.error)) / self._share

    def least_gap(self, bar: float) -> float:
        """The log ratio that would just clear the bar."""
        return -float(stdtrit(self.noise.degrees, self._share * bar / 2)) * self.noise.error

    @property
    def _share(self) -> float:
        return self.noise.error_rate / ERROR_RATE


def moderated(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """The same, each with its error drawn towards the typical one."""
    own = [each.noise._replace(error=max(each.noise.error, _LEAST_ERROR)) for each in contrasts]
    borrowed, typical = _prior(own) if len(own) > 1 else (0.0, 0.0)
    result = []
    for contrast, (error, degrees, rate) in zip(contrasts, own, strict=True):
        pooled = (borrowed * typical + degrees * error**2) / (borrowed + degrees)
        result.append(contrast._replace(noise=Noise(math.sqrt(pooled), borrowed + degrees, rate)))
    return result


def holm_bar(p_values: Sequence[float], planned: int) -> float:
    """The p-value up to which a gap counts. A planned comparison without a p-value counts as no gap."""
    if planned <= 1:
        return _ALONE
    left = planned
    for p_value in sorted(p_values):
        if left == 1 or p_value > _TOGETHER / left:
            break
        left -= 1
    return _TOGETHER / left


def _prior(noises: Sequence[Noise]) -> tuple[float, float]:
    """The degrees of freedom to borrow, and the typical squared error, from the moments of their logs."""
    halves = [noise.degrees / 2 for noise in noises]
    logs = [
        2 * math.log(noise.error) - float(digamma(half)) + math.log(half)
        for noise, half in zip(noises, halves, strict=True)
    ]
    # How much they differ beyond chance, taken one standard error high: in doubt, borrow less.
    spread = variance(logs) * (1 + math.sqrt(2 / (len(logs) - 1))) - float(polygamma(1, halves).mean())
    # Solves trigamma(degrees / 2) = spread, by the first two terms of its series.
    degrees = (1 + math.sqrt(1 + 2 * spread)) / spread if spread > 0 else math.inf
    most = min(_MOST_BORROWED, (len(logs) - 1) / 2) * 2 * fmean(halves)
    return min(degrees, most), math.exp(fmean(logs))
