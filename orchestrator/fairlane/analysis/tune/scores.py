"""How good one trial of the search was."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from fairlane.analysis.cells import headline_metric
from fairlane.analysis.verdicts.conditions import RATE_NOT_REACHED
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import LATENCIES, METRICS
from fairlane.model.trial import Trial

# A candidate that only just keeps a limit would leave the proof undecided.
_LATENCY_HEADROOM, _OTHER_HEADROOM = math.log(1.25), math.log(1.05)
_OVERLOADED = 5.0


class Score(NamedTuple):
    goal: float  # the log of the figure, signed so that higher is better
    excess: float  # the log of the factor by which it misses its worst limit; 0 within them all

    @property
    def is_steady(self) -> bool:
        """False if its figures are missing, or are those of a growing backlog."""
        return self.excess < _OVERLOADED

    def behind(self, other: "Score") -> float:
        return max(other.goal - self.goal, self.excess - other.excess)


FAILED = Score(-100.0, 4 * _OVERLOADED)


def score_of(trial: Trial) -> Score:
    workload, metric = trial.workload, headline_metric(trial.workload)
    if trial.status != "ok":
        return FAILED
    if workload.rate and RATE_NOT_REACHED in trial.flags:
        reached = min(1.0, trial.figures.get("msgs_per_s", 0) / workload.rate)
        return Score(FAILED.goal, (2 - reached) * _OVERLOADED)
    limits = {
        name: bound for name, bound in workload.limit.items() if name not in kind_of(workload).search_limit
    }
    if not all(trial.figures.get(name, 0) > 0 for name in (metric, *limits)):
        return FAILED
    excesses = (
        _signed(name, bound)
        - _signed(name, trial.figures[name])
        + (_LATENCY_HEADROOM if name in LATENCIES else _OTHER_HEADROOM)
        for name, bound in limits.items()
    )
    return Score(_signed(metric, trial.figures[metric]), max([0.0, *excesses]))


def mean_score(scores: Sequence[Score]) -> Score:
    return Score(fmean(each.goal for each in scores), fmean(each.excess for each in scores))


def _signed(metric: str, figure: float) -> float:
    return math.log(figure) if METRICS[metric].good == "high" else -math.log(figure)
