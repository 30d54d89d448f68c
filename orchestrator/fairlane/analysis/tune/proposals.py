"""Scores each trial of the search, and has Optuna propose the next settings.

Equal seeds and scores give equal proposals, so a resume is a replay.
"""

import math
import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import optuna

from fairlane.analysis.cells import headline_metric
from fairlane.analysis.verdicts.conditions import RATE_NOT_REACHED
from fairlane.clients.java_terms import as_number, is_same
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import LATENCIES, METRICS
from fairlane.model.trial import Trial
from fairlane.model.workload import Role

Setting = tuple[Role, str]
Values = Mapping[Setting, str]

_RANDOM_TRIALS = 5

optuna.logging.set_verbosity(optuna.logging.ERROR)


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
    if not trial.is_measured:
        return FAILED
    if workload.rate and RATE_NOT_REACHED in trial.flags:
        reached = min(1.0, trial.figures.get("msgs_per_s", 0) / workload.rate)
        return Score(FAILED.goal, (2 - reached) * _OVERLOADED)
    limits = kind_of(workload).judged_limit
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


class Proposer:
    def __init__(self, space: Mapping[Setting, Sequence[str]], seed: str) -> None:
        self._space = space
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, multivariate=True, seed=random.Random(seed).getrandbits(32)
        )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self) -> tuple[optuna.Trial, dict[Setting, str]]:
        trial = self._study.ask()
        return trial, {each: _draw(trial, " ".join(each), options) for each, options in self._space.items()}

    def ask_for(self, values: Values) -> optuna.Trial:
        """For a point that is known already. Optuna sees the nearest one of the space."""
        places = {
            " ".join(each): nearest(options, values.get(each, "")) for each, options in self._space.items()
        }
        self._study.enqueue_trial(places)
        return self.ask()[0]

    def tell(self, trial: optuna.Trial, score: Score) -> None:
        trial.set_constraint("limit", score.excess)
        self._study.tell(trial, score.goal)

    def withdraw(self, trial: optuna.Trial) -> None:
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)


def nearest(options: Sequence[str], value: str) -> int:
    """The place of the option that is most like a value."""

    def distance(option: str) -> float:
        ours, theirs = as_number(value), as_number(option)
        if ours is None or theirs is None or min(ours, theirs) < 0:
            return 0.0 if is_same(option, value) else math.inf
        return abs(math.log1p(ours) - math.log1p(theirs))

    return min(range(len(options)), key=lambda place: distance(options[place]))


def _draw(trial: optuna.Trial, name: str, options: Sequence[str]) -> str:
    if all(as_number(each) is not None for each in options):
        return options[trial.suggest_int(name, 0, len(options) - 1)]
    return options[trial.suggest_categorical(name, range(len(options)))]
